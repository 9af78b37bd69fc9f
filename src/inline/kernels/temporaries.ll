; LLVM Flang's routines, for results that live only within their function. Each gives what `release` must free.
; A name with `shared.` in it is the kernel of that name as a function of its own.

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
  %storage = call ptr @linklens.shared.allocate(i64 %n, ptr %file, i32 %line)
  call void @linklens.describe(ptr %result, ptr %storage, i64 %n)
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
  %found = call i64 @linklens.shared.len_trim(ptr %s, i64 %n)
; This lets LLVM drop the path to the heap where %n is a small constant.
  %kept = call i64 @linklens.least(i64 %found, i64 %n)
  %heap = call ptr @linklens.local_result(ptr %buffer, i64 %room, ptr %result, i64 %kept, ptr %file, i32 %line)
  %d = load ptr, ptr %result, align 8
  call void @linklens.shared.move(ptr %d, ptr %s, i64 %kept)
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
  call void @linklens.shared.adjustl(ptr %d, i64 %n, ptr %s, i64 %n)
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
  call void @linklens.shared.adjustr(ptr %d, ptr %s, i64 %n)
  ret ptr %heap
}

; The result is the start of the argument itself.
define internal ptr @linklens.Trim.borrowed(i1 %is.hot, ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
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
  br i1 %is.hot, label %hot, label %warm
hot:
  %inlined = call i64 @linklens.len_trim(ptr %s, i64 %n)
  br label %done
warm:
  %called = call i64 @linklens.shared.len_trim(ptr %s, i64 %n)
  br label %done
done:
  %kept = phi i64 [ %inlined, %hot ], [ %called, %warm ]
  call void @linklens.describe(ptr %result, ptr %s, i64 %kept)
  ret ptr null
}

; Stores the first %n bytes of %a//%b, and pads to %room.
define internal void @linklens.pair(ptr %d, i64 %n, i64 %room, ptr %a, i64 %a.n, ptr %b) alwaysinline nounwind {
entry:
  %first = call i64 @linklens.least(i64 %a.n, i64 %n)
  %second = sub i64 %n, %first
  %overlaps = call i1 @linklens.meets(ptr %b, i64 %second, ptr %d, i64 0, i64 %first)
  %longer = or i64 %first, %second
  %is.long = icmp uge i64 %longer, 64
  %is.rare = or i1 %overlaps, %is.long
  br i1 %is.rare, label %rare, label %common, !prof !{!"branch_weights", i32 1, i32 20}
common:
  %rest = getelementptr i8, ptr %d, i64 %first
  call void @linklens.move(ptr %d, ptr %a, i64 %first)
  call void @linklens.move(ptr %rest, ptr %b, i64 %second)
  call void @linklens.pad(ptr %d, i64 %n, i64 %room)
  ret void
rare:
  call void @linklens.rare_pair(ptr %d, i64 %n, i64 %room, ptr %a, i64 %first, ptr %b)
  ret void
}

; Where %b lies in the way it is saved on the stack, where Flang would have put both.
define internal void @linklens.rare_pair(ptr %d, i64 %n, i64 %room, ptr %a, i64 %a.n, ptr %b) noinline nounwind {
entry:
  %b.n = sub i64 %n, %a.n
  %overlaps = call i1 @linklens.meets(ptr %b, i64 %b.n, ptr %d, i64 0, i64 %a.n)
  br i1 %overlaps, label %save, label %join
save:
  %spare = alloca i8, i64 %b.n
  call void @llvm.memmove.p0.p0.i64(ptr %spare, ptr %b, i64 %b.n, i1 false)
  br label %join
join:
  %second = phi ptr [ %b, %entry ], [ %spare, %save ]
  %rest = getelementptr i8, ptr %d, i64 %a.n
  call void @llvm.memmove.p0.p0.i64(ptr %d, ptr %a, i64 %a.n, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %rest, ptr %second, i64 %b.n, i1 false)
  call void @linklens.pad(ptr %d, i64 %n, i64 %room)
  ret void
}

; Takes the place of the test of the loop that pads, and so ends that loop.
define internal i1 @linklens.assign_pair(ptr %d, i64 %n, i64 %blanks, ptr %a, i64 %a.n, ptr %b) alwaysinline nounwind {
  %padding = call i64 @linklens.clamp(i64 %blanks)
  %room = add i64 %n, %padding
  call void @linklens.shared.pair(ptr %d, i64 %n, i64 %room, ptr %a, i64 %a.n, ptr %b)
  ret i1 false
}

; These two have the parameters of `llvm.memmove`.
define internal void @linklens.move_nothing(ptr %d, ptr %s, i64 %n, i1 %is.volatile) alwaysinline nounwind {
  ret void
}

define internal void @linklens.move_result(ptr %d, ptr %s, i64 %n, i1 %is.volatile) alwaysinline nounwind {
  call void @linklens.move(ptr %d, ptr %s, i64 %n)
  ret void
}
