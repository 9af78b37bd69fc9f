; Moves, comparisons and searches that touch no byte outside a string. Lengths are never negative.
; Paragraphs are copied one by one into the user's module, so each holds one definition.
; `with_typed_pointers` respells them, and knows only the forms of load, store and address used here.

@linklens.blanks = private unnamed_addr constant [16 x i8] c"                "

define internal ptr @linklens.blank_block() alwaysinline nounwind {
  %first = getelementptr [16 x i8], ptr @linklens.blanks, i64 0, i64 0
  ret ptr %first
}

define internal i64 @linklens.least(i64 %a, i64 %b) alwaysinline nounwind {
  %below = icmp ult i64 %a, %b
  %least = select i1 %below, i64 %a, i64 %b
  ret i64 %least
}

define internal i64 @linklens.clamp(i64 %n) alwaysinline nounwind {
  %positive = icmp sgt i64 %n, 0
  %clamped = select i1 %positive, i64 %n, i64 0
  ret i64 %clamped
}

; Whether %n bytes at %s meet the part of %d from %from up to %to. It may say yes for an empty range.
define internal i1 @linklens.meets(ptr %s, i64 %n, ptr %d, i64 %from, i64 %to) alwaysinline nounwind {
  %s.start = ptrtoint ptr %s to i64
  %s.end = add i64 %s.start, %n
  %base = ptrtoint ptr %d to i64
  %d.start = add i64 %base, %from
  %d.end = add i64 %base, %to
  %starts.before = icmp ult i64 %s.start, %d.end
  %ends.after = icmp ugt i64 %s.end, %d.start
  %meets = and i1 %starts.before, %ends.after
  ret i1 %meets
}

; memmove. Four moves of one width cover any length from that width to four times it, so few
; branches depend on the length. All loads come before all stores, which makes overlap harmless.
define internal void @linklens.move(ptr %d, ptr %s, i64 %n) alwaysinline nounwind {
entry:
  %known = call i1 @llvm.is.constant.i64(i64 %n)
  br i1 %known, label %library, label %unknown
unknown:
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
long:
  %is.wide = icmp ule i64 %n, 64
  br i1 %is.wide, label %wide, label %library
wide:
  %w.half = lshr i64 %n, 1
  %w1 = and i64 %w.half, 48
  %w3 = sub i64 %n, 16
  %w2 = sub i64 %w3, %w1
  %ws1 = getelementptr i8, ptr %s, i64 %w1
  %ws2 = getelementptr i8, ptr %s, i64 %w2
  %ws3 = getelementptr i8, ptr %s, i64 %w3
  %wv0 = load <16 x i8>, ptr %s, align 1
  %wv1 = load <16 x i8>, ptr %ws1, align 1
  %wv2 = load <16 x i8>, ptr %ws2, align 1
  %wv3 = load <16 x i8>, ptr %ws3, align 1
  %wd1 = getelementptr i8, ptr %d, i64 %w1
  %wd2 = getelementptr i8, ptr %d, i64 %w2
  %wd3 = getelementptr i8, ptr %d, i64 %w3
  store <16 x i8> %wv0, ptr %d, align 1
  store <16 x i8> %wv1, ptr %wd1, align 1
  store <16 x i8> %wv2, ptr %wd2, align 1
  store <16 x i8> %wv3, ptr %wd3, align 1
  ret void
short:
  %is.narrow = icmp uge i64 %n, 4
  br i1 %is.narrow, label %narrow, label %tiny
narrow:
  %n.half = lshr i64 %n, 1
  %n1 = and i64 %n.half, 4
  %n3 = sub i64 %n, 4
  %n2 = sub i64 %n3, %n1
  %ns1 = getelementptr i8, ptr %s, i64 %n1
  %ns2 = getelementptr i8, ptr %s, i64 %n2
  %ns3 = getelementptr i8, ptr %s, i64 %n3
  %nv0 = load <4 x i8>, ptr %s, align 1
  %nv1 = load <4 x i8>, ptr %ns1, align 1
  %nv2 = load <4 x i8>, ptr %ns2, align 1
  %nv3 = load <4 x i8>, ptr %ns3, align 1
  %nd1 = getelementptr i8, ptr %d, i64 %n1
  %nd2 = getelementptr i8, ptr %d, i64 %n2
  %nd3 = getelementptr i8, ptr %d, i64 %n3
  store <4 x i8> %nv0, ptr %d, align 1
  store <4 x i8> %nv1, ptr %nd1, align 1
  store <4 x i8> %nv2, ptr %nd2, align 1
  store <4 x i8> %nv3, ptr %nd3, align 1
  ret void
tiny:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %done, label %bytes
bytes:
  %b1 = lshr i64 %n, 1
  %b2 = sub i64 %n, 1
  %bs1 = getelementptr i8, ptr %s, i64 %b1
  %bs2 = getelementptr i8, ptr %s, i64 %b2
  %bv0 = load i8, ptr %s, align 1
  %bv1 = load i8, ptr %bs1, align 1
  %bv2 = load i8, ptr %bs2, align 1
  %bd1 = getelementptr i8, ptr %d, i64 %b1
  %bd2 = getelementptr i8, ptr %d, i64 %b2
  store i8 %bv0, ptr %d, align 1
  store i8 %bv1, ptr %bd1, align 1
  store i8 %bv2, ptr %bd2, align 1
  ret void
library:
  call void @llvm.memmove.p0.p0.i64(ptr %d, ptr %s, i64 %n, i1 false)
  ret void
done:
  ret void
}

; Fills %base with blanks from %from up to %to, in the manner of `move`. %from is at most %to.
define internal void @linklens.pad(ptr %base, i64 %from, i64 %to) alwaysinline nounwind {
entry:
  %d = getelementptr i8, ptr %base, i64 %from
  %n = sub i64 %to, %from
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %done, label %some
some:
  %known = call i1 @llvm.is.constant.i64(i64 %n)
  br i1 %known, label %library, label %unknown
unknown:
  %half = lshr i64 %n, 1
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
long:
  %is.wide = icmp ule i64 %n, 64
  br i1 %is.wide, label %wide, label %library
wide:
  %blanks = call <16 x i8> @linklens.spread(i8 32)
  %w1 = and i64 %half, 48
  %w3 = sub i64 %n, 16
  %w2 = sub i64 %w3, %w1
  %wd1 = getelementptr i8, ptr %d, i64 %w1
  %wd2 = getelementptr i8, ptr %d, i64 %w2
  %wd3 = getelementptr i8, ptr %d, i64 %w3
  store <16 x i8> %blanks, ptr %d, align 1
  store <16 x i8> %blanks, ptr %wd1, align 1
  store <16 x i8> %blanks, ptr %wd2, align 1
  store <16 x i8> %blanks, ptr %wd3, align 1
  ret void
short:
  %is.narrow = icmp uge i64 %n, 4
  br i1 %is.narrow, label %narrow, label %bytes
narrow:
  %n1 = and i64 %half, 4
  %n3 = sub i64 %n, 4
  %n2 = sub i64 %n3, %n1
  %nd1 = getelementptr i8, ptr %d, i64 %n1
  %nd2 = getelementptr i8, ptr %d, i64 %n2
  %nd3 = getelementptr i8, ptr %d, i64 %n3
  store i32 538976288, ptr %d, align 1
  store i32 538976288, ptr %nd1, align 1
  store i32 538976288, ptr %nd2, align 1
  store i32 538976288, ptr %nd3, align 1
  ret void
bytes:
  %b2 = sub i64 %n, 1
  %bd1 = getelementptr i8, ptr %d, i64 %half
  %bd2 = getelementptr i8, ptr %d, i64 %b2
  store i8 32, ptr %d, align 1
  store i8 32, ptr %bd1, align 1
  store i8 32, ptr %bd2, align 1
  ret void
library:
  call void @llvm.memset.p0.i64(ptr %d, i8 32, i64 %n, i1 false)
  ret void
done:
  ret void
}

define internal <16 x i8> @linklens.spread(i8 %byte) alwaysinline nounwind {
  %first = insertelement <16 x i8> zeroinitializer, i8 %byte, i32 0
  %all = shufflevector <16 x i8> %first, <16 x i8> zeroinitializer, <16 x i32> zeroinitializer
  ret <16 x i8> %all
}

; Bit k is set where lane k of the two is the same.
define internal i32 @linklens.same_lanes(<16 x i8> %a, <16 x i8> %b) alwaysinline nounwind {
  %lanes = icmp eq <16 x i8> %a, %b
  %bits = bitcast <16 x i1> %lanes to i16
  %wide = zext i16 %bits to i32
  ret i32 %wide
}

; One to three bytes as a number that sorts as they do.
define internal i64 @linklens.key1(ptr %s, i64 %n) alwaysinline nounwind {
  %at1 = lshr i64 %n, 1
  %at2 = sub i64 %n, 1
  %s1 = getelementptr i8, ptr %s, i64 %at1
  %s2 = getelementptr i8, ptr %s, i64 %at2
  %v0 = load i8, ptr %s, align 1
  %v1 = load i8, ptr %s1, align 1
  %v2 = load i8, ptr %s2, align 1
  %x0 = zext i8 %v0 to i64
  %x1 = zext i8 %v1 to i64
  %x2 = zext i8 %v2 to i64
  %y0 = shl i64 %x0, 16
  %y1 = shl i64 %x1, 8
  %y01 = or i64 %y0, %y1
  %key = or i64 %y01, %x2
  ret i64 %key
}

; The four bytes at %s and the four at %s + %at, as a number that sorts as they do.
define internal i64 @linklens.key4(ptr %s, i64 %at) alwaysinline nounwind {
  %s1 = getelementptr i8, ptr %s, i64 %at
  %v0 = load i32, ptr %s, align 1
  %v1 = load i32, ptr %s1, align 1
  %x0 = zext i32 %v0 to i64
  %x1 = zext i32 %v1 to i64
  %y1 = shl i64 %x1, 32
  %both = or i64 %x0, %y1
  %key = call i64 @llvm.bswap.i64(i64 %both)
  ret i64 %key
}

define internal i64 @linklens.key8(ptr %s, i64 %at) alwaysinline nounwind {
  %s1 = getelementptr i8, ptr %s, i64 %at
  %bytes = load i64, ptr %s1, align 1
  %key = call i64 @llvm.bswap.i64(i64 %bytes)
  ret i64 %key
}

; Compares %n unsigned bytes: -1, 0 or 1. Offsets into %b are masked with %b.moves, which is -1 for
; a string and 0 for the block of blanks, so that the block stands for blanks without end.
define internal i64 @linklens.order(ptr %a, ptr %b, i64 %n, i64 %b.moves) alwaysinline nounwind {
entry:
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
long:
  %last = sub i64 %n, 16
  br label %block
block:
  %at = phi i64 [ 0, %long ], [ %next, %advance ]
  %b.at = and i64 %at, %b.moves
  %a.block = getelementptr i8, ptr %a, i64 %at
  %b.block = getelementptr i8, ptr %b, i64 %b.at
  %a.lanes = load <16 x i8>, ptr %a.block, align 1
  %b.lanes = load <16 x i8>, ptr %b.block, align 1
  %same = call i32 @linklens.same_lanes(<16 x i8> %a.lanes, <16 x i8> %b.lanes)
  %different = xor i32 %same, 65535
  %is.same = icmp eq i32 %different, 0
  br i1 %is.same, label %block.same, label %block.differs
block.same:
  %is.last = icmp eq i64 %at, %last
  br i1 %is.last, label %equal, label %more
more:
  %compared = and i64 %n, %b.moves
  %is.huge = icmp ugt i64 %compared, 80
  br i1 %is.huge, label %library, label %advance
advance:
  %step = add i64 %at, 16
  %next = call i64 @linklens.least(i64 %step, i64 %last)
  br label %block
block.differs:
  %lane32 = call i32 @llvm.cttz.i32(i32 %different, i1 true)
  %lane = zext i32 %lane32 to i64
  %b.lane = and i64 %lane, %b.moves
  %a.place = getelementptr i8, ptr %a.block, i64 %lane
  %b.place = getelementptr i8, ptr %b.block, i64 %b.lane
  %a.byte = load i8, ptr %a.place, align 1
  %b.byte = load i8, ptr %b.place, align 1
  %byte.below = icmp ult i8 %a.byte, %b.byte
  %byte.sign = select i1 %byte.below, i64 -1, i64 1
  ret i64 %byte.sign
library:
  %verdict = call i32 @memcmp(ptr %a, ptr %b, i64 %n)
  %library.same = icmp eq i32 %verdict, 0
  br i1 %library.same, label %equal, label %library.differs
library.differs:
  %library.below = icmp slt i32 %verdict, 0
  %library.sign = select i1 %library.below, i64 -1, i64 1
  ret i64 %library.sign
short:
  %has8 = icmp uge i64 %n, 8
  br i1 %has8, label %head8, label %under8
head8:
  %a.head = call i64 @linklens.key8(ptr %a, i64 0)
  %b.head = call i64 @linklens.key8(ptr %b, i64 0)
  %head.same = icmp eq i64 %a.head, %b.head
  br i1 %head.same, label %tail8, label %keys
tail8:
  %a.at8 = sub i64 %n, 8
  %b.at8 = and i64 %a.at8, %b.moves
  %a.tail = call i64 @linklens.key8(ptr %a, i64 %a.at8)
  %b.tail = call i64 @linklens.key8(ptr %b, i64 %b.at8)
  br label %keys
under8:
  %has4 = icmp uge i64 %n, 4
  br i1 %has4, label %fours, label %under4
fours:
  %a.at4 = sub i64 %n, 4
  %b.at4 = and i64 %a.at4, %b.moves
  %a.fours = call i64 @linklens.key4(ptr %a, i64 %a.at4)
  %b.fours = call i64 @linklens.key4(ptr %b, i64 %b.at4)
  br label %keys
under4:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %equal, label %ones
ones:
  %b.is.blank = icmp eq i64 %b.moves, 0
  %b.n = select i1 %b.is.blank, i64 1, i64 %n
  %a.ones = call i64 @linklens.key1(ptr %a, i64 %n)
  %b.ones = call i64 @linklens.key1(ptr %b, i64 %b.n)
  br label %keys
keys:
  %a.key = phi i64 [ %a.head, %head8 ], [ %a.tail, %tail8 ], [ %a.fours, %fours ], [ %a.ones, %ones ]
  %b.key = phi i64 [ %b.head, %head8 ], [ %b.tail, %tail8 ], [ %b.fours, %fours ], [ %b.ones, %ones ]
  %keys.same = icmp eq i64 %a.key, %b.key
  br i1 %keys.same, label %equal, label %keys.differ
keys.differ:
  %key.below = icmp ult i64 %a.key, %b.key
  %key.sign = select i1 %key.below, i64 -1, i64 1
  ret i64 %key.sign
equal:
  ret i64 0
}

; Fortran's comparison, in which the shorter string is padded with blanks.
define internal i64 @linklens.compare(ptr %a, ptr %b, i64 %a.n, i64 %b.n) alwaysinline nounwind {
entry:
  %common = call i64 @linklens.least(i64 %a.n, i64 %b.n)
  %order = call i64 @linklens.order(ptr %a, ptr %b, i64 %common, i64 -1)
  %is.tied = icmp eq i64 %order, 0
  br i1 %is.tied, label %tied, label %decided
tied:
  %is.even = icmp eq i64 %a.n, %b.n
  br i1 %is.even, label %decided, label %uneven
uneven:
  %a.longer = icmp ugt i64 %a.n, %b.n
  %longer = select i1 %a.longer, ptr %a, ptr %b
  %longer.n = select i1 %a.longer, i64 %a.n, i64 %b.n
  %rest = getelementptr i8, ptr %longer, i64 %common
  %rest.n = sub i64 %longer.n, %common
  %blanks = call ptr @linklens.blank_block()
  %rest.order = call i64 @linklens.order(ptr %rest, ptr %blanks, i64 %rest.n, i64 0)
  %reversed = sub i64 0, %rest.order
  %sign = select i1 %a.longer, i64 %rest.order, i64 %reversed
  ret i64 %sign
decided:
  ret i64 %order
}
