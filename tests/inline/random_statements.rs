//! Seeded random Fortran string statements, for `random_driver.f90` to run.

use serde_json::Value;

use crate::common::Random;
use crate::{build_with, inline};

/// Plain Flang takes megabytes of stack to convert a long string to another kind.
const RUN: &str = "ulimit -s $(ulimit -Hs) && OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive";

const VARIABLES: [&str; 9] = ["a", "a", "b", "d", "s", "f", "g", "list(2)", "local"];
const LITERALS: [&str; 8] =
    ["''", "' '", "'a'", "'ab'", "'b a '", "'aab!c'", "'aaaaaaaaaaaaaaaaab'", "'zyxwvutsrqponmlkjihgfedcb !'"];

struct Writer {
    random: Random,
    /// It calls no other procedure of the program, so its temporaries may lie on the stack.
    is_leaf: bool,
}

/// Asserts that the statements do the same with linklens as without, and gives its report.
pub fn compare(compiler: &str, seed: u64, count: usize, flags: &str) -> Value {
    let build = build_with(&["random_driver.f90"]);
    let [statements, program] = sources(seed, count);
    build.write("statements.f90", statements);
    build.write("main.f90", program);
    let compile = format!("{compiler} {flags}");
    build.step(&format!("{compiler} -O1 -c random_driver.f90 && {compile} -c statements.f90 -o plain.o"));
    let report = inline(&build, &format!("-- {compile} -c statements.f90 -o ours.o"));
    assert_eq!(report["notes"].as_array().unwrap().len(), 0, "{}", report["notes"]);
    build.step(&format!("{compiler} -c main.f90"));
    let [expected, got] = ["plain", "ours"].map(|name| {
        build.step(&format!("{compile} main.o random_driver.o {name}.o -o {name} && {RUN} ./{name}")).stdout
    });
    assert_eq!(expected.lines().count(), count);
    assert_eq!(got, expected, "{compile}, seed {seed}");
    report
}

/// A module of `count` subroutines, and a program that prints a line for each.
fn sources(seed: u64, count: usize) -> [String; 2] {
    let mut writer = Writer { random: Random(seed), is_leaf: false };
    let subroutines: String = (0..count).map(|number| writer.subroutine(number)).collect();
    let calls: String = (0..count).map(|number| format!("call try({number}, s{number})\n")).collect();
    let inside = "pure function inside(x) result(y)
character(*), intent(in) :: x
character(len(x) + 1) :: y
y = adjustl(x)//'i'
end function
subroutine stamp(x, letters, d)
character(*) :: x, d
character :: letters(8)
letters(1) = '1'; letters(2) = '2'; letters(3) = '3'; letters(4) = '4'
letters(5) = '5'; letters(6) = '6'; letters(7) = '7'; letters(8) = '8'
d = x
end subroutine";
    [
        format!("module statements\nuse support\ncontains\n{inside}\n{subroutines}end module\n"),
        format!("use statements\n{calls}end\n"),
    ]
}

impl Writer {
    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.below(choices.len())]
    }

    fn subroutine(&mut self, number: usize) -> String {
        self.is_leaf = self.random.below(2) == 0;
        let body: String = (0..3).map(|_| self.statement() + "\n").collect();
        let recursion = format!("if (i > 10) call s{number}(a, b, d, s, f, g, list, i - 1, j, back, r)");
        let recursion = if self.is_leaf { "" } else { &recursion };
        format!(
            "recursive subroutine s{number}(a, b, d, s, f, g, list, i, j, back, r)
character(*) :: a, b, d
character(:), allocatable :: s
character :: f*20, g*7, list(3)*33, local*(j)
character(:, kind=4), allocatable :: wide
integer :: i, j, r, k
logical :: back
local = a
{body}{recursion}
r = ieor(r, len_trim(local))
end subroutine
"
        )
    }

    /// A variable or a part of it, which may be empty or end before it starts.
    fn variable(&mut self) -> String {
        let name = self.one_of(&VARIABLES);
        match self.random.below(8) {
            0 => format!("{name}(i:)"),
            1 => format!("{name}(:min(j, len({name})))"),
            2 => format!("{name}(i:min(j, len({name})))"),
            3 => self.one_of(&["f(3:18)", "f(2:2)", "f(9:4)", "g(2:)", "list(1)(:17)", "list(3)(2:)"]).into(),
            _ => name.into(),
        }
    }

    fn string(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.below(if depth == 0 { 4 } else { 16 }) {
            0 => self.one_of(&LITERALS).into(),
            1..=3 => self.variable(),
            4..=9 => format!("{}//{}", self.string(inner), self.string(inner)),
            10..=11 => format!("trim({})", self.string(inner)),
            12 => format!("trim(adjustl({}))", self.string(inner)),
            13 => format!("{}({})", self.one_of(&["adjustl", "adjustl", "adjustr"]), self.string(inner)),
            14 => format!("{}//({}//{})", self.variable(), self.string(inner), self.variable()),
            _ if self.is_leaf => format!("inside({})", self.variable()),
            _ => format!("outside({})", self.string(inner)),
        }
    }

    fn number(&mut self) -> String {
        let (left, right) = (self.string(1), self.string(1));
        match self.random.below(6) {
            0 => format!("len_trim({left})"),
            1 | 2 => format!("merge(1, 2, {left} {} {right})", self.one_of(&["==", "/=", "<", ">", "<=", ">="])),
            _ => {
                let routine = self.one_of(&["index", "index", "scan", "verify"]);
                format!("{routine}({left}, {right}{})", self.one_of(&["", "", ", .true.", ", back"]))
            }
        }
    }

    fn statement(&mut self) -> String {
        let value = self.string(3);
        match self.random.below(if self.is_leaf { 15 } else { 18 }) {
            0..=3 => match self.variable() {
                to if to == "s" => format!("s(:) = {value}"),
                to => format!("{to} = {value}"),
            },
            // gfortran itself reads freed memory where the value is a mere part of `s`.
            4 | 5 => format!("s = {value}//{}", self.variable()),
            6..=8 => format!("r = ieor(ishftc(r, 9), {})\nr = ieor(ishftc(r, 9), {})", self.number(), self.number()),
            9 => format!("do k = 1, 3\nlist(k) = list(4 - k)(k:9)//trim(list(2))//{}\nend do", self.string(1)),
            10 => format!("f = {}//{}//{}", self.one_of(&["g", "f(9:)", "'lit'"]), self.one_of(&["f(:4)", "g"]), "f"),
            11 => {
                let (first, last) = (self.one_of(&[":' '", "''", "' a':' b'"]), self.one_of(&["'c':", "'c'"]));
                let default = self.one_of(&["case default\nr = r + 6\n", ""]);
                format!(
                    "select case ({})\ncase ({first})\nr = r + 1\ncase ('a', 'aa', 'ab':'b')\nr = r + 2\n\
                     case ('aaa':'aaaaaaaaaaaaaaaaab', 'bb')\nr = r + 3\ncase ({last})\nr = r + 4\n{default}end select",
                    self.string(1)
                )
            }
            12 => format!(
                "wide = {}\nwide = trim(adjustl(wide))//4_'w'\nr = ieor(r, index(wide, 4_'b'))",
                self.variable()
            ),
            13 => format!("if (back) then\nd = {value}\nelse\nd(i:) = {}\nend if", self.string(2)),
            // GCC may inline it, and then an operand changes between the join and its use.
            14 => format!("call stamp(f//{}, f, d)", self.string(1)),
            15 => format!("call note({value})"),
            16 => format!("call spoil({}//trim(f), f)\ncall spoil(trim(d), d)", self.string(1)),
            _ => format!(
                "!$omp parallel do\ndo k = 1, 3\nlist(k) = trim(a(k:))//{}//adjustl(list(k))\nend do",
                self.one_of(&LITERALS)
            ),
        }
    }
}
