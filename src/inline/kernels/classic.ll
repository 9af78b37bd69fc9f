; Classic Flang's routines, other than the copies that `concatenation.rs` writes. Lengths may be negative.

define internal void @linklens.cpy1(ptr %d, i64 %d.len, ptr %s, i64 %s.len) alwaysinline nounwind {
  %room = call i64 @linklens.clamp(i64 %d.len)
  %n = call i64 @linklens.clamp(i64 %s.len)
  %taken = call i64 @linklens.least(i64 %n, i64 %room)
  call void @linklens.move(ptr %d, ptr %s, i64 %taken)
  call void @linklens.pad(ptr %d, i64 %taken, i64 %room)
  ret void
}

define internal i64 @linklens.strcmp(ptr %a, ptr %b, i64 %a.len, i64 %b.len) alwaysinline nounwind {
  %a.n = call i64 @linklens.clamp(i64 %a.len)
  %b.n = call i64 @linklens.clamp(i64 %b.len)
  %order = call i64 @linklens.compare(ptr %a, ptr %b, i64 %a.n, i64 %b.n)
  ret i64 %order
}

; Unlike the standard, this runtime finds nothing in an empty text, not even an empty word.
define internal i64 @linklens.str_index(ptr %s, ptr %word, i64 %s.len, i64 %word.len) alwaysinline nounwind {
entry:
  %has.text = icmp sgt i64 %s.len, 0
  br i1 %has.text, label %text, label %none
text:
  %w = call i64 @linklens.clamp(i64 %word.len)
  %position = call i64 @linklens.index(ptr %s, i64 %s.len, ptr %word, i64 %w, i1 false)
  ret i64 %position
none:
  ret i64 0
}

define internal i64 @linklens.lena(ptr %s, i64 %len) alwaysinline nounwind {
  ret i64 %len
}

; A negative length comes back as it is.
define internal i64 @linklens.lentrima(ptr %s, i64 %len) alwaysinline nounwind {
entry:
  %has.text = icmp sgt i64 %len, 0
  br i1 %has.text, label %text, label %none
text:
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %len)
  ret i64 %kept
none:
  ret i64 %len
}

define internal i64 @linklens.trima(ptr %d, ptr %s, i64 %d.len, i64 %len) alwaysinline nounwind {
  %n = call i64 @linklens.clamp(i64 %len)
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %n)
  call void @linklens.move(ptr %d, ptr %s, i64 %kept)
  ret i64 %kept
}

define internal i64 @linklens.adjustla(ptr %d, ptr %s, i64 %d.len, i64 %len) alwaysinline nounwind {
  %room = call i64 @linklens.clamp(i64 %d.len)
  %n = call i64 @linklens.clamp(i64 %len)
  call void @linklens.adjustl(ptr %d, i64 %room, ptr %s, i64 %n)
  ret i64 %len
}

define internal i64 @linklens.adjustra(ptr %d, ptr %s, i64 %d.len, i64 %len) alwaysinline nounwind {
  %n = call i64 @linklens.clamp(i64 %len)
  call void @linklens.adjustr(ptr %d, ptr %s, i64 %n)
  ret i64 %len
}
