//! Writes `d = s0//s1//...` for one number of sources.
//!
//! The result must be as if every source were read before the first byte is stored. Moving them in
//! order is right unless one lies in the part that those before it have filled. That is tested first.

/// What neither order can do in place is gathered on the stack up to this size; the runtime has the rest.
const BUFFER_BYTES: usize = 4096;

/// With more sources than this, each move is a call to one shared function: in order, and out of it.
const MAX_INLINE_MOVES: usize = 16;
const MAX_INLINE_RARE_MOVES: usize = 3;

/// Repeats some IR for each source, with `{k}` as its number and `{next}` as the one after.
fn each(sources: impl Iterator<Item = usize>, lines: &str) -> String {
    sources.map(|k| lines.replace("{k}", &k.to_string()).replace("{next}", &(k + 1).to_string())).collect()
}

fn moves(sources: impl Iterator<Item = usize>, target: &str, is_inline: bool) -> String {
    let kernel = if is_inline { "move" } else { "shared.move" };
    let lines = format!(
        "  %d{{k}} = getelementptr i8, ptr {target}, i64 %at{{k}}
  call void @linklens.{kernel}(ptr %d{{k}}, ptr %s{{k}}, i64 %n{{k}})
"
    );
    each(sources, &lines)
}

/// The inlined part. `width` is that of the routine's lengths. `%at{k}` is where source k goes, and `%n{k}` how much of it.
pub fn in_order(width: &str, count: usize) -> String {
    let parameters = each(0..count, ", ptr %s{k}, i64 %len{k}");
    let pieces = each(0..count, ", ptr %s{k}, i64 %n{k}");
    let measure = each(
        0..count,
        "  %whole{k} = call i64 @linklens.clamp(i64 %len{k})
  %left{k} = sub i64 %room, %at{k}
  %n{k} = call i64 @linklens.least(i64 %whole{k}, i64 %left{k})
  %at{next} = add i64 %at{k}, %n{k}
",
    );
    let test = each(
        1..count,
        "  %meets{k} = call i1 @linklens.meets(ptr %s{k}, i64 %n{k}, ptr %d, i64 0, i64 %at{k})
  %is.read{k} = icmp ne i64 %n{k}, 0
  %is.lost{k} = and i1 %meets{k}, %is.read{k}
  %any{next} = or i1 %any{k}, %is.lost{k}
",
    );
    let moves = moves(0..count, "%d", count <= MAX_INLINE_MOVES);
    let choose = match count {
        1 => "  br label %forward\n".to_owned(),
        _ => format!(
            "  %any1 = or i1 false, false
{test}  br i1 %any{count}, label %overlap, label %forward, !prof !{{!\"branch_weights\", i32 1, i32 100}}
overlap:
  call void @linklens.overlap.{width}.{count}(ptr %d{pieces})
  br label %pad
"
        ),
    };
    format!(
        "define internal void @linklens.join.{width}.{count}(ptr %d, i64 %room{parameters}) alwaysinline nounwind {{
entry:
  %has.room = icmp sgt i64 %room, 0
  br i1 %has.room, label %measure, label %done
measure:
  %at0 = add i64 0, 0
{measure}{choose}forward:
{moves}  br label %pad
pad:
  call void @linklens.pad(ptr %d, i64 %at{count}, i64 %room)
  br label %done
done:
  ret void
}}"
    )
}

/// The part that stays a call. It tries the reverse order, which serves `a = b//a`, and then a buffer.
pub fn out_of_order(width: &str, count: usize) -> String {
    let pieces = each(0..count, ", ptr %s{k}, i64 %n{k}");
    let measure = each(0..count, "  %at{next} = add i64 %at{k}, %n{k}\n");
    let test = each(
        0..count - 1,
        "  %meets{k} = call i1 @linklens.meets(ptr %s{k}, i64 %n{k}, ptr %d, i64 %at{next}, i64 %used)
  %any{next} = or i1 %any{k}, %meets{k}
",
    );
    let moves = moves((0..count).rev(), "%target", count <= MAX_INLINE_RARE_MOVES);
    let last = count - 1;
    let routine = if width == "wide" { "f90_str_copy_klen" } else { "f90_str_copy" };
    format!(
        "define internal void @linklens.overlap.{width}.{count}(ptr %d{pieces}) noinline nounwind {{
entry:
  %buffer = alloca i8, i64 {BUFFER_BYTES}, align 16
  %at0 = add i64 0, 0
{measure}  %used = add i64 %at{count}, 0
  %any0 = or i1 false, false
{test}  %is.large = icmp ugt i64 %used, {BUFFER_BYTES}
  %needs.heap = and i1 %any{last}, %is.large
  br i1 %needs.heap, label %runtime, label %backward
runtime:
  call void (i32, ptr, i64, ...) @{routine}(i32 {count}, ptr %d, i64 %used{pieces})
  ret void
backward:
  %target = select i1 %any{last}, ptr %buffer, ptr %d
{moves}  br i1 %any{last}, label %deliver, label %done
deliver:
  call void @llvm.memcpy.p0.p0.i64(ptr %d, ptr %buffer, i64 %used, i1 false)
  br label %done
done:
  ret void
}}"
    )
}
