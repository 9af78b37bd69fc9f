use super::{compiled, stored};
use crate::gcc_tree::Dump;
use crate::gcc_tree::calls::{Call, Passed, external_calls};

fn short(passed: &Passed) -> String {
    match passed {
        Passed::Integer { bytes } => format!("i{bytes}"),
        Passed::Real { bytes, is_x87 } => format!("r{bytes}{}", if *is_x87 { "x" } else { "" }),
        Passed::Complex { bytes, is_x87 } => format!("z{bytes}{}", if *is_x87 { "x" } else { "" }),
        Passed::Logical { bytes } => format!("l{bytes}"),
        Passed::Character { bytes } => format!("c{bytes}"),
        Passed::Pointer(target) => format!("&{}", short(target)),
        Passed::Array(element) => format!("[{}]", short(element)),
        Passed::Descriptor(element) => format!("<{}>", short(element)),
        Passed::CDescriptor => "cfi".into(),
        Passed::Record { name, bytes } => format!("{name}:{bytes}"),
        Passed::Procedure => "proc".into(),
        Passed::Null => "null".into(),
        Passed::Unknown => "?".into(),
    }
}

fn signature(call: &Call) -> String {
    let arguments: Vec<_> = call.arguments.iter().map(short).collect();
    let result = call.result.as_ref().map(|result| format!(" {}", short(result))).unwrap_or_default();
    format!("{}({}){result}", call.symbol, arguments.join(" "))
}

fn calls_in(source: &str, flags: &[&str]) -> Vec<Call> {
    let flags = [&["-fdump-tree-original-raw", "-ffrontend-optimize"], flags].concat();
    external_calls(&compiled("gfortran", "a.f90", source, &flags))
}

#[track_caller]
fn assert_calls(source: &str, expected: &[&str]) {
    assert_eq!(calls_in(source, &[]).iter().map(signature).collect::<Vec<_>>(), expected);
}

#[test]
fn literals_go_by_reference_with_lengths_last() {
    assert_calls(
        "call lit(1, 2_8, 1.0, 2d0, (1., 2.), .true., 'abc', 4_'wide')\ncall pv(%val(3), %ref('a'))\nend",
        &["lit_(&i4 &i8 &r4 &r8 &z8 &l4 &c1 &c4 i8 i8)", "pv_(i4 &c1 i8)"],
    );
}

#[test]
fn variables_elements_and_sections() {
    assert_calls(
        "subroutine s(n, text, w)
           type pt; real(8) :: x, y; end type
           type(pt) :: p, ps(2)
           real :: a(10, 3), w(:)
           real, allocatable :: heap(:)
           character(*) :: text
           character(5) :: words(3)
           call scalars(n, n + 1, p, p%x)
           call arrays(a, a(2, 1), a(:, 2), heap, ps)
           call packed(a(1, :), w)
           call strings(text, text(2:3), words, text // 'x')
         end",
        &[
            "scalars_(&i4 &i4 &pt:16 &r8)",
            "arrays_(&[r4] &r4 &[r4] &[r4] &[pt:16])",
            "packed_(&? &?)",
            "strings_(&[c1] &[c1] &[c1] &[c1] i8 i8 i8 i8)",
        ],
    );
}

#[test]
fn explicit_interfaces() {
    assert_calls(
        "use iso_c_binding
         interface
           subroutine val(i, r, l, z, p, q) bind(c, name='Val')
             import
             integer(c_int), value :: i
             real(c_float), value :: r
             logical(c_bool), value :: l
             complex(c_double), value :: z
             type(c_ptr), value :: p
             type(c_ptr) :: q
           end
           subroutine shaped(x, o)
             complex(8) :: x(:)
             real, optional :: o
           end
           subroutine cshaped(x) bind(c)
             import
             complex(c_double) :: x(:)
           end
           subroutine maybe(n)
             integer, value, optional :: n
           end
         end interface
         type(c_ptr) :: p
         complex(8) :: z(4)
         call val(0, 2., .true._c_bool, z(1), p, p)
         call shaped(z)
         call shaped(z(::2), 1.0)
         call cshaped(z)
         call maybe(1)
         end",
        &["Val(i4 r4 l1 z16 &? &&?)", "shaped_(&<z16> null)", "shaped_(&<z16> &r4)", "cshaped(&cfi)", "maybe_(i4 l1)"],
    );
}

#[test]
fn results() {
    let source = "character(8), external :: cf
        complex(8), external :: zf
        logical, external :: left, right
        if (left() .and. right()) print *, cf(1), zf(2.0)
        call jump(*10)
        10 end";
    assert_calls(source, &["left_() l4", "right_() l4", "cf_(&[c1] i8 &i4)", "zf_(&r4) z16", "jump_() i4"]);
    assert_eq!(signature(&calls_in(source, &["-ff2c"])[3]), "zf_(&z16 &r4)");
}

#[test]
fn only_procedures_with_a_public_symbol_are_callees() {
    let source = "module m
        contains
          subroutine inmodule; end
        end
        subroutine s(dummy, pointed, x)
          use m
          external dummy, ext
          procedure(), pointer :: pointed
          call dummy(1)
          call pointed(sin(x))
          call inner
          call inmodule
          call Take(ext, dummy, pointed)
        contains
          subroutine inner; call deep; end
        end";
    assert_calls(source, &["deep_()", "__m_MOD_inmodule()", "take_(proc proc &proc)"]);
    let last = calls_in(source, &["-fno-underscoring"]).pop().unwrap();
    assert_eq!([last.name, last.symbol, last.caller, last.caller_symbol], ["take", "take", "s", "s"]);
}

#[test]
fn a_line_is_given_only_where_it_is_the_calls() {
    let source = "subroutine a
          external passed
          call once(passed)
          call once(passed)
          call passed
          call b
        end
        subroutine b
          external passed
          call once(passed)
          call long(1, &
            2)
        end";
    let lines: Vec<_> = calls_in(source, &[]).into_iter().map(|call| call.place.map(|(_, line)| line)).collect();
    // gfortran translates the last procedure first.
    assert_eq!(lines, [Some(10), Some(12), None, None, None, None]);
}

#[test]
fn gfortran_15_reads_the_same() {
    let calls = external_calls(&Dump::read(stored("calls-gcc15.original")).unwrap());
    assert_eq!(
        calls.iter().map(signature).collect::<Vec<_>>(),
        ["foo_(&i4 &r8 &[c1] i8)", "c_bar(i4 &r8 &[c1])", "note_(&c1 i8)", "left_(&i4) l4", "right_(&i4) l4"]
    );
}
