use bstr::ByteSlice;
use proptest::prelude::*;

use super::rewrite;
use crate::testing::seeded;

const MODULE: &str = r#"target triple = "x86_64-pc-linux-gnu"
define void @f ( ptr %a , i8* %b ) {
%1 = bitcast i32 (...)* @f90_str_copy_klen to i32 ( i32 , ... ) *
%2 = call i32 ( i32 , ... ) %1 ( i32 1 , i8* %b , i64 3 , i8* %b , i64 2 )
%3 = tail call i32 bitcast ( i32 (...)* @f90_lena to i32 (...)* ) ( i8* %b , i64 3 )
%4 = alloca { ptr , i64 , i32 , i8 , i8 , i8 , i8 }
%5 = insertvalue { i32 , i8 } undef , i8 40 , 1
%6 = getelementptr i8 , ptr %4 , i64 16
store { i32 , i8 } %5 , ptr %6
%7 = load { i32 } , ptr %6
store i32 20180515 , ptr %6
call void @llvm.memcpy.p0.p0.i64 ( ptr %a , ptr %4 , i64 24 , i1 false )
call void @_FortranAAssign ( ptr %a , ptr %4 , ptr null , i32 1 )
ret void
}
declare i32 @f90_str_copy_klen ( ... )
declare i32 @f90_lena ( ... )
"#;

#[test]
fn the_sample_is_understood() {
    assert_eq!(rewrite(MODULE.as_bytes(), "", None).unwrap().report.inlined.len(), 3);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn damaged_text_gives_an_error_or_a_settled_result(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..3), 1..6),
    ) {
        let mut words: Vec<&str> = MODULE.split_whitespace().collect();
        for (place, other, how) in edits {
            let (place, other) = (place.index(words.len()), *other.get(&words));
            match how {
                0 => words[place] = other,
                1 => words.insert(place, other),
                _ => _ = words.remove(place),
            }
        }
        let text = words.join(" ");
        if let Ok(once) = rewrite(text.as_bytes(), "", None) {
            prop_assert_eq!(once.report.inlined.is_empty(), once.text == text.as_bytes());
            let twice = rewrite(&once.text, "", None).unwrap();
            prop_assert_eq!(twice.text.as_bstr(), once.text.as_bstr());
        }
    }
}
