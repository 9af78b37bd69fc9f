//! The function that a rewritten call goes to. It has the call's own types, so that the arguments, the
//! result and the numbering of values all stay as they were, and it converts them for a kernel.

use super::ir::types::Type;
use super::routines::{Parameter, Returns};

pub struct Adapter<'a> {
    pub name: &'a str,
    pub kernel: &'a str,
    pub result: &'a Type,
    pub returns: Returns,
    pub arguments: &'a [Type],
    pub parameters: &'a [Parameter],
}

impl Adapter<'_> {
    /// Its definition, for kernels whose pointers are spelt `pointer`.
    pub fn text(&self, pointer: &str) -> String {
        let (mut received, mut passed, mut body) = (Vec::new(), Vec::new(), Vec::new());
        for (k, (parameter, kind)) in self.parameters.iter().zip(self.arguments).enumerate() {
            let given = format!("{} %arg{k}", kind.spelling());
            match parameter {
                Parameter::Count => {}
                Parameter::Pointer if kind.spelling() != pointer => {
                    body.push(format!("%bytes{k} = bitcast {given} to {pointer}"));
                    passed.push(format!("{pointer} %bytes{k}"));
                }
                Parameter::NarrowLength => {
                    let conversion = if *kind == Type::Integer(64) { "trunc" } else { "bitcast" };
                    body.push(format!("%low{k} = {conversion} {given} to i32"));
                    body.push(format!("%length{k} = sext i32 %low{k} to i64"));
                    passed.push(format!("i64 %length{k}"));
                }
                _ => passed.push(given.clone()),
            }
            received.push(given);
        }
        let call = format!("@{}({})", self.kernel, passed.join(", "));
        let result = self.result.spelling();
        body.push(match self.returns {
            Returns::Nothing => format!("call void {call}"),
            _ => format!("%wide = call i64 {call}"),
        });
        let narrow = "%narrow = trunc i64 %wide to i32\n  ";
        body.push(match (self.returns, self.result) {
            (_, Type::Void) => "ret void".into(),
            (Returns::Nothing, _) => format!("ret {result} zeroinitializer"),
            (_, Type::Integer(32)) => format!("{narrow}ret i32 %narrow"),
            (Returns::Narrow, _) => format!("{narrow}%extended = sext i32 %narrow to i64\n  ret i64 %extended"),
            (Returns::Wide, _) => "ret i64 %wide".into(),
        });
        let (name, received, body) = (self.name, received.join(", "), body.join("\n  "));
        format!("define internal {result} @{name}({received}) alwaysinline {{\n  {body}\n}}\n\n")
    }
}
