; LLVM Flang's routines. The descriptor of a scalar holds the address at 0, the length in bytes at 8,
; and at 16 a header: a 32-bit version, then a byte each for rank, type, attribute and flags.
; Whatever has another header than that of a scalar of kind 1 goes to the runtime.

define internal i64 @linklens.length(ptr %descriptor) alwaysinline nounwind {
  %field = getelementptr i8, ptr %descriptor, i64 8
  %length = load i64, ptr %field, align 8
  ret i64 %length
}

; Fields are read one by one, as Flang writes them, so that LLVM can fold each test.
define internal i1 @linklens.has_byte(ptr %descriptor, i64 %at, i8 %wanted) alwaysinline nounwind {
  %field = getelementptr i8, ptr %descriptor, i64 %at
  %byte = load i8, ptr %field, align 1
  %has = icmp eq i8 %byte, %wanted
  ret i1 %has
}

define internal i1 @linklens.is_string(ptr %descriptor) alwaysinline nounwind {
  %field = getelementptr i8, ptr %descriptor, i64 16
  %version = load i32, ptr %field, align 8
  %tested = call i32 @linklens.descriptor_version()
  %is.tested = icmp eq i32 %version, %tested
  %is.scalar = call i1 @linklens.has_byte(ptr %descriptor, i64 20, i8 0)
  %is.character = call i1 @linklens.has_byte(ptr %descriptor, i64 21, i8 40)
  %is.one.string = and i1 %is.scalar, %is.character
  %is.string = and i1 %is.tested, %is.one.string
  ret i1 %is.string
}

; No flags means no addendum, and storage from malloc.
define internal i1 @linklens.can_assign(ptr %to, ptr %from) alwaysinline nounwind {
  %to.is.string = call i1 @linklens.is_string(ptr %to)
  %from.is.string = call i1 @linklens.is_string(ptr %from)
  %is.allocatable = call i1 @linklens.has_byte(ptr %to, i64 22, i8 2)
  %has.no.flags = call i1 @linklens.has_byte(ptr %to, i64 23, i8 0)
  %source = load ptr, ptr %from, align 8
  %has.source = icmp ne ptr %source, null
  %are.strings = and i1 %to.is.string, %from.is.string
  %is.plain = and i1 %is.allocatable, %has.no.flags
  %are.plain.strings = and i1 %are.strings, %is.plain
  %can = and i1 %are.plain.strings, %has.source
  ret i1 %can
}

@linklens.no_memory = private unnamed_addr constant [40 x i8] c"could not allocate storage for a string\00"

; An empty string is allocated too, so it takes one byte.
define internal ptr @linklens.allocate(i64 %n, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.empty = icmp eq i64 %n, 0
  %size = select i1 %is.empty, i64 1, i64 %n
  %storage = call ptr @malloc(i64 %size)
  %has.failed = icmp eq ptr %storage, null
  br i1 %has.failed, label %failed, label %done
failed:
  call void @_FortranAReportFatalUserError(ptr @linklens.no_memory, ptr %file, i32 %line)
  unreachable
done:
  ret ptr %storage
}

; Makes %result the allocated string of %n bytes at %storage.
define internal void @linklens.describe(ptr %result, ptr %storage, i64 %n) alwaysinline nounwind {
  %length = getelementptr i8, ptr %result, i64 8
  %version = getelementptr i8, ptr %result, i64 16
  %kind = getelementptr i8, ptr %result, i64 20
  %tested = call i32 @linklens.descriptor_version()
  store ptr %storage, ptr %result, align 8
  store i64 %n, ptr %length, align 8
  store i32 %tested, ptr %version, align 8
  store <4 x i8> <i8 0, i8 40, i8 2, i8 0>, ptr %kind, align 4
  ret void
}

; Makes %result a string of %n bytes on the heap, which the caller frees.
define internal ptr @linklens.new_result(ptr %result, i64 %n, ptr %file, i32 %line) alwaysinline nounwind {
  %storage = call ptr @linklens.allocate(i64 %n, ptr %file, i32 %line)
  call void @linklens.describe(ptr %result, ptr %storage, i64 %n)
  ret ptr %storage
}

define internal i64 @linklens.Scan1(ptr %s, i64 %n, ptr %set, i64 %k, i1 %back) alwaysinline nounwind {
  %position = call i64 @linklens.scan(ptr %s, i64 %n, ptr %set, i64 %k, i1 false, i1 %back)
  ret i64 %position
}

define internal i64 @linklens.Verify1(ptr %s, i64 %n, ptr %set, i64 %k, i1 %back) alwaysinline nounwind {
  %position = call i64 @linklens.scan(ptr %s, i64 %n, ptr %set, i64 %k, i1 true, i1 %back)
  ret i64 %position
}

; With a plain memcpy, LLVM can often read from the source instead, and drop the allocation.
define internal void @linklens.Trim(ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Trim(ptr %result, ptr %string, ptr %file, i32 %line)
  ret void
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %n)
  %d = call ptr @linklens.new_result(ptr %result, i64 %kept, ptr %file, i32 %line)
  call void @llvm.memcpy.p0.p0.i64(ptr %d, ptr %s, i64 %kept, i1 false)
  ret void
}

define internal void @linklens.Adjustl(ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Adjustl(ptr %result, ptr %string, ptr %file, i32 %line)
  ret void
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %d = call ptr @linklens.new_result(ptr %result, i64 %n, ptr %file, i32 %line)
  call void @linklens.adjustl(ptr %d, i64 %n, ptr %s, i64 %n)
  ret void
}

define internal void @linklens.Adjustr(ptr %result, ptr %string, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.is_string(ptr %string)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Adjustr(ptr %result, ptr %string, ptr %file, i32 %line)
  ret void
simple:
  %s = load ptr, ptr %string, align 8
  %n = call i64 @linklens.length(ptr %string)
  %d = call ptr @linklens.new_result(ptr %result, i64 %n, ptr %file, i32 %line)
  call void @linklens.adjustr(ptr %d, ptr %s, i64 %n)
  ret void
}

; To a string of deferred length. The source may lie in the old storage, so that is freed last.
define internal void @linklens.Assign(ptr %to, ptr %from, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.can_assign(ptr %to, ptr %from)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.Assign(ptr %to, ptr %from, ptr %file, i32 %line)
  ret void
simple:
  %s = load ptr, ptr %from, align 8
  %n = call i64 @linklens.length(ptr %from)
  %old = load ptr, ptr %to, align 8
  %old.n = call i64 @linklens.length(ptr %to)
  %is.allocated = icmp ne ptr %old, null
  br i1 %is.allocated, label %allocated, label %replace
allocated:
  %fits = icmp eq i64 %old.n, %n
  br i1 %fits, label %fill, label %replace
replace:
  %new = call ptr @linklens.allocate(i64 %n, ptr %file, i32 %line)
  %length = getelementptr i8, ptr %to, i64 8
  store ptr %new, ptr %to, align 8
  store i64 %n, ptr %length, align 8
  br label %fill
fill:
  %d = phi ptr [ %old, %allocated ], [ %new, %replace ]
  %unused = phi ptr [ null, %allocated ], [ %old, %replace ]
  call void @linklens.move(ptr %d, ptr %s, i64 %n)
  %has.unused = icmp ne ptr %unused, null
  br i1 %has.unused, label %release, label %done
release:
  call void @free(ptr %unused)
  br label %done
done:
  ret void
}

; To an allocatable string that keeps its length.
define internal void @linklens.AssignExplicitLengthCharacter(ptr %to, ptr %from, ptr %file, i32 %line) alwaysinline nounwind {
entry:
  %is.simple = call i1 @linklens.can_assign(ptr %to, ptr %from)
  br i1 %is.simple, label %simple, label %other
other:
  call void @linklens.runtime.AssignExplicitLengthCharacter(ptr %to, ptr %from, ptr %file, i32 %line)
  ret void
simple:
  %s = load ptr, ptr %from, align 8
  %n = call i64 @linklens.length(ptr %from)
  %old = load ptr, ptr %to, align 8
  %room = call i64 @linklens.length(ptr %to)
  %is.allocated = icmp ne ptr %old, null
  br i1 %is.allocated, label %fill, label %allocate
allocate:
  %new = call ptr @linklens.allocate(i64 %room, ptr %file, i32 %line)
  store ptr %new, ptr %to, align 8
  br label %fill
fill:
  %d = phi ptr [ %old, %simple ], [ %new, %allocate ]
  call void @linklens.cpy1(ptr %d, i64 %room, ptr %s, i64 %n)
  ret void
}
