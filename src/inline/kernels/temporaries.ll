; LLVM Flang's routines, for results that live only within their function. Each gives what `release` must free.

define internal void @linklens.release(ptr %heap) alwaysinline nounwind {
entry:
  %is.unused = icmp eq ptr %heap, null
  br i1 %is.unused, label %done, label %free, !prof !{!"branch_weights", i32 20, i32 1}
free:
  call void @free(ptr %heap)
  br label %done
done:
  ret void
}

; Makes %result a string of %n bytes, in the buffer if it has room.
define internal ptr @linklens.local_result(ptr %buffer, i64 %room, ptr %result, i64 %n, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %fits = icmp ule i64 %n, %room
  br i1 %fits, label %stack, label %heap, !prof !{!"branch_weights", i32 20, i32 1}
stack:
  call void @linklens.describe(ptr %result, ptr %buffer, i64 %n)
  ret ptr null
heap:
  %storage = call ptr @linklens.new_result(ptr %result, i64 %n, ptr %file, i32 %line)
  ret ptr %storage
}

define internal ptr @linklens.Trim.local(ptr %buffer, i64 %room, ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Trim(ptr %result, ptr %string, ptr %file, i32 %line)
  %theirs = load ptr, ptr %result, align 8
  ret ptr %theirs
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %n)
  %heap = call ptr @linklens.local_result(ptr %buffer, i64 %room, ptr %result, i64 %kept, ptr %file, i32 %line)
  %d = load ptr, ptr %result, align 8
  call void @linklens.move(ptr %d, ptr %s, i64 %kept)
  ret ptr %heap
}

define internal ptr @linklens.Adjustl.local(ptr %buffer, i64 %room, ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Adjustl(ptr %result, ptr %string, ptr %file, i32 %line)
  %theirs = load ptr, ptr %result, align 8
  ret ptr %theirs
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %heap = call ptr @linklens.local_result(ptr %buffer, i64 %room, ptr %result, i64 %n, ptr %file, i32 %line)
  %d = load ptr, ptr %result, align 8
  call void @linklens.adjustl(ptr %d, i64 %n, ptr %s, i64 %n)
  ret ptr %heap
}

define internal ptr @linklens.Adjustr.local(ptr %buffer, i64 %room, ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Adjustr(ptr %result, ptr %string, ptr %file, i32 %line)
  %theirs = load ptr, ptr %result, align 8
  ret ptr %theirs
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %heap = call ptr @linklens.local_result(ptr %buffer, i64 %room, ptr %result, i64 %n, ptr %file, i32 %line)
  %d = load ptr, ptr %result, align 8
  call void @linklens.adjustr(ptr %d, ptr %s, i64 %n)
  ret ptr %heap
}

; The result is the start of the argument itself.
define internal ptr @linklens.Trim.borrowed(ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Trim(ptr %result, ptr %string, ptr %file, i32 %line)
  %theirs = load ptr, ptr %result, align 8
  ret ptr %theirs
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %n)
  call void @linklens.describe(ptr %result, ptr %s, i64 %kept)
  ret ptr null
}

; With the parameters of `llvm.memmove`.
define internal void @linklens.move_result(ptr %d, ptr %s, i64 %n, i1 %is.volatile) alwaysinline nounwind {
  call void @linklens.move(ptr %d, ptr %s, i64 %n)
  ret void
}
