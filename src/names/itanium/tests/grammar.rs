//! Examples from each area of the grammar.

use super::{CXXFILT, demangle_with};
use crate::names::itanium::{Options, demangle};

/// Each line of `table` is a symbol, spaces, and its demangled text.
#[track_caller]
fn check(table: &str) {
    for line in table.trim().lines() {
        let (symbol, text) = line.trim().split_once(' ').unwrap();
        assert_eq!(demangle(symbol.as_bytes()).as_deref(), Some(text.trim()), "{symbol}");
    }
}

#[test]
fn names() {
    check(
        "
        _Z1fv                   f()
        _ZN1a1b1cE              a::b::c
        _ZL1x                   x
        _ZN12_GLOBAL__N_11fEv   (anonymous namespace)::f()
        _ZN1AC1Ev               A::A()
        _ZN1AD0Ev               A::~A()
        _ZN1BCI11AEi            B::A(int)
        _ZNKR1A1fEv             A::f() const &
        _Z1fB5cxx11v            f[abi:cxx11]()
        _ZDC1a1bE               [a, b]
        _ZW3foo1fv              f@foo()
        _ZNW3fooWP3bar1A1fES1_  A@foo:bar::f(A@foo:bar)
        ",
    );
}

#[test]
fn operators() {
    check(
        r#"
        _Znwm           operator new(unsigned long)
        _ZdaPv          operator delete[](void*)
        _ZN1AssERKS_    A::operator<=>(A const&)
        _ZN1AltIiEEbT_  bool A::operator< <int>(int)
        _ZN1AcviEv      A::operator int()
        _ZN1AcvT_IiEEv  A::operator int<int>()
        _Zli2_xPKc      operator"" _x(char const*)
        "#,
    );
}

#[test]
fn local_names_and_lambdas() {
    check(
        "
        _ZZ1fvE1x_0                f()::x
        _ZZ1fvE1x__12_             f()::x
        _ZZ1fvEs_1                 f()::string literal
        _ZZ1fvEd0_1x               f()::{default arg#2}::x
        _ZZ1fIiEvT_E1x             f<int>(int)::x
        _ZN1AUt0_E                 A::{unnamed type#2}
        _ZNK1xMUlvE_clEv           x::{lambda()#1}::operator()() const
        _ZZ1fvENKUlT_E_clIiEEDaS_  auto f()::{lambda(auto:1)#1}::operator()<int>(int) const
        _ZZ1fvENUlTyTnT_TpTyvE_E   f()::{lambda<typename $T0, $T0 $N1, typename... $T2>()#1}
        ",
    );
}

#[test]
fn special_names() {
    check(
        "
        _ZTV1A                  vtable for A
        _ZTT1A                  VTT for A
        _ZTIPKc                 typeinfo for char const*
        _ZTS1A                  typeinfo name for A
        _ZTC1A0_1B              construction vtable for B-in-A
        _ZThn8_N1A1fEv          non-virtual thunk to A::f()
        _ZTv0_n24_N1AD1Ev       virtual thunk to A::~A()
        _ZTch0_h8_N1A1fEv       covariant return thunk to A::f()
        _ZGVZ1fvE1x             guard variable for f()::x
        _ZGRZ1fvE1x_            reference temporary #0 for f()::x
        _ZTH1x                  TLS init function for x
        _ZTW1x                  TLS wrapper function for x
        _ZGTt1fv                transaction clone for f()
        _ZGIW3foo               initializer for module foo
        _ZTAXtl1ALi1EEE         template parameter object for A{1}
        _GLOBAL__I__Z1fv        global constructors keyed to f()
        _Z1fv.constprop.0.cold  f() [clone .constprop.0] [clone .cold]
        ",
    );
}

#[test]
fn types() {
    check(
        "
        _Z1fPrVKi               f(int const volatile restrict*)
        _Z1fPFPA3_ivE           f(int (*(*)()) [3])
        _Z1fRKA3_A4_i           f(int const (&) [3][4])
        _Z1fA3_PFvvE            f(void (* [3])())
        _Z1fM1Ai                f(int A::*)
        _Z1fM1AKFvvRE           f(void (A::*)() const &)
        _Z1fPDoFvvE             f(void (*)() noexcept)
        _Z1fPDwiEFvvE           f(void (*)() throw(int))
        _Z1fIiEPFvvEv           void (*f<int>())()
        _Z1fIiERA3_iv           int (&f<int>()) [3]
        _Z1fDv4_fCd             f(float __vector(4), double _Complex)
        _Z1fU3fooiu3bar         f(int foo, bar)
        _Z1fDF16_DF32xDF16bDnz  f(_Float16, _Float32x, std::bfloat16_t, decltype(nullptr), ...)
        ",
    );
}

#[test]
fn templates_and_packs() {
    check(
        "
        _Z1fI1AIiEEvT_              void f<A<int> >(A<int>)
        _Z1fI1AEvT_IiE              void f<A>(A<int>)
        _Z1fIRiEvOT_                void f<int&>(int&)
        _Z1fIKiEvPKT_               void f<int const>(int const*)
        _Z1fIFvvEEvRKT_             void f<void ()>(void ( const&)())
        _Z1fIJicEEvDpPT_            void f<int, char>(int*, char*)
        _Z1fIJEEviDpT_              void f<>(int)
        _Z1fILb1ELin2ELm3ELc97EEvv  void f<true, -2, 3ul, (char)97>()
        _Z1fILf3f800000ELDnEEvv     void f<(float)[3f800000], decltype(nullptr)>()
        _Z1fIXadL_ZN1A1gEvEEEvv     void f<&A::g>()
        _Z1fIXadL_Z1gvEEEvv         void f<&(g())>()
        ",
    );
}

#[test]
fn expressions() {
    check(
        "
        _Z1fIiEDTplfp_fp0_Ev      decltype ({parm#1}+{parm#2}) f<int>()
        _Z1fIiEDTgtfp_Li1EEv      decltype (({parm#1}>(1))) f<int>()
        _Z1fIiEDTppfp_Ev          decltype ({parm#1}++) f<int>()
        _Z1fIiEDTpp_fp_Ev         decltype (++{parm#1}) f<int>()
        _Z1fIiEDTqufp_fp_fp_Ev    decltype ({parm#1}?{parm#1} : {parm#1}) f<int>()
        _Z1fIiEDTcl1gfp_EEv       decltype (g({parm#1})) f<int>()
        _Z1fIiEDTcldtfp_1gIiEEEv  decltype (({parm#1}.(g<int>))()) f<int>()
        _Z1fIiEDTixfp_Li0EEv      decltype ({parm#1}[0]) f<int>()
        _Z1fIiEDTgsnafp__T_EEv    decltype (::new ({parm#1}) int) f<int>()
        _Z1fIiEDTnw_T_piLi1EEEv   decltype (new int(1)) f<int>()
        _Z1fIiEDTgsdlfp_Ev        decltype (::delete {parm#1}) f<int>()
        _Z1fIiEDTcvT__fp_fp_EEv   decltype ((int)({parm#1}, {parm#1})) f<int>()
        _Z1fIiEDTscT_fp_Ev        decltype (static_cast<int>({parm#1})) f<int>()
        _Z1fIiEDTtlT_di1aLi1EEEv  decltype (int{.a=(1)}) f<int>()
        _Z1fIiEDTstT_Ev           decltype (sizeof (int)) f<int>()
        _Z1fIiEDTszfp_Ev          decltype (sizeof {parm#1}) f<int>()
        _Z1fIiEDTtwfp_Ev          decltype (throw {parm#1}) f<int>()
        _Z1fIiEDTsrT_1xEv         decltype (int::x) f<int>()
        _Z1fIiEDTsr1AE1xEv        decltype (A::x) f<int>()
        _Z1fIiEDTsr1A1xEv         decltype (A::x) f<int>()
        _Z1fIiEDTflplfp_Ev        decltype ((...+{parm#1})) f<int>()
        _Z1fIiEDTfLplLi1Efp_Ev    decltype (((1)+...+{parm#1})) f<int>()
        _Z1fIiEDTcl1gspfp_EEv     decltype (g({parm#1}...)) f<int>()
        _Z1fIiEDTu3fooT_EEv       decltype (foo(int)) f<int>()
        _Z1fIJiiEEDTsZT_Ev        decltype (2) f<int, int>()
        ",
    );
}

#[test]
fn oddities_of_cxxfilt() {
    check(
        "
        _Z1fI1AIiEJEEvv          void f<A<int>>()
        _Z1fIJEiEvv              void f<, int>()
        _ZN1AC1B1xIiEET_c        int A::A[abi:x]<int>(char)
        _Z1fIA2_iEvRVKT_         void f<int [2]>(int volatile const (&) [2])
        _Z1fIZ1gIcEvRT_E1AEvS2_  void f<g<char>(char&)::A>(char&)
        ",
    );
}

#[test]
fn beyond_cxxfilt() {
    check(
        "
        _ZGR1x0_                 reference temporary #1 for x
        _ZL1x.llvm.123           x [clone .llvm.123]
        _Z1fITniLi1EEvv          void f<1>()
        _Z1fITk1CiEvT_           void f<int>(int)
        _Z1fIiQ1CIT_EEvS0_       void f<int>(int)
        _ZN1AIiE1fEvQrqXcl1gEE   A<int>::f()
        _ZN1AIiEF1fEvQ1CIT_E     A<int>::f()
        _ZNH1A1fES_              A::f(A)
        _Z1fIXadsoKcL_Z1xEEEEvv  void f<&x>()
        _Z1fIXadsoiL_Z1xE4EEEvv  void f<&(x.{offset 4})>()
        _Z1fIiEDTnxfL0p_Ev       decltype (noexcept ({parm#1})) f<int>()
        _Z1fIiEvu7__decayIT_E    void f<int>(__decay(int))
        _Z1fDB8_                 f(_BitInt(8))
        ",
    );
}

#[test]
fn options() {
    let check = |symbol, options, text| assert_eq!(demangle_with(symbol, options).unwrap(), text);
    check("_Z1fRSo", Options::default(), "f(std::ostream&)");
    check("_Z1fRSo", CXXFILT, "f(std::basic_ostream<char, std::char_traits<char> >&)");
    check("_ZNK1A1fIiEEvT_.cold", Options { parameters: false, ..CXXFILT }, "A::f<int>");
    check("PKc", Options { types: true, ..CXXFILT }, "char const*");
}

#[test]
fn other_text_is_refused() {
    for symbol in ["", "main", "PKc", "_Z", "_Z3ab", "_Z1fS_", "_Z1fT_", "_ZN1A", "_Z1fvE", "_ZGVbN2v_cos"] {
        assert_eq!(demangle(symbol.as_bytes()), None, "{symbol}");
    }
}
