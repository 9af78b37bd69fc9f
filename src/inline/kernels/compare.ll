; Comparisons. None makes a call that it must come back from, so the code around keeps its registers.

; Bit k is set where lane k of the two is the same.
define internal i32 @linklens.same_lanes(<16 x i8> %a, <16 x i8> %b) alwaysinline nounwind {
  %lanes = icmp eq <16 x i8> %a, %b
  %bits = bitcast <16 x i1> %lanes to i16
  %wide = zext i16 %bits to i32
  ret i32 %wide
}

; `same_lanes` for the sixteen bytes at %s + %at.
define internal i32 @linklens.same_at(ptr %s, i64 %at, <16 x i8> %wanted) alwaysinline nounwind {
  %place = getelementptr i8, ptr %s, i64 %at
  %lanes = load <16 x i8>, ptr %place, align 1
  %same = call i32 @linklens.same_lanes(<16 x i8> %lanes, <16 x i8> %wanted)
  ret i32 %same
}

; Bit k is set where two strings differ at %at + k. See `order` for %b.moves.
define internal i32 @linklens.differing(ptr %a, ptr %b, i64 %at, i64 %b.moves) alwaysinline nounwind {
  %b.at = and i64 %at, %b.moves
  %b.block = getelementptr i8, ptr %b, i64 %b.at
  %b.lanes = load <16 x i8>, ptr %b.block, align 1
  %same = call i32 @linklens.same_at(ptr %a, i64 %at, <16 x i8> %b.lanes)
  %different = xor i32 %same, 65535
  ret i32 %different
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
  %last = sub i64 %n, 16
  %is.pair = icmp ule i64 %last, 16
  br i1 %is.pair, label %pair, label %other, !prof !{!"branch_weights", i32 3, i32 2}
pair:
  %b.last = and i64 %last, %b.moves
  %a.end = getelementptr i8, ptr %a, i64 %last
  %b.end = getelementptr i8, ptr %b, i64 %b.last
  %a0 = load <16 x i8>, ptr %a, align 1
  %b0 = load <16 x i8>, ptr %b, align 1
  %a1 = load <16 x i8>, ptr %a.end, align 1
  %b1 = load <16 x i8>, ptr %b.end, align 1
  %same0 = icmp eq <16 x i8> %a0, %b0
  %same1 = icmp eq <16 x i8> %a1, %b1
  %both = and <16 x i1> %same0, %same1
  %both.bits = bitcast <16 x i1> %both to i16
  %pair.same = icmp eq i16 %both.bits, -1
  br i1 %pair.same, label %equal, label %pair.differs, !prof !{!"branch_weights", i32 3, i32 2}
pair.differs:
  %bits0 = call i32 @linklens.same_lanes(<16 x i8> %a0, <16 x i8> %b0)
  %bits1 = call i32 @linklens.same_lanes(<16 x i8> %a1, <16 x i8> %b1)
  %head.differs = icmp ne i32 %bits0, 65535
  %pair.start = select i1 %head.differs, i64 0, i64 %last
  %pair.bits = select i1 %head.differs, i32 %bits0, i32 %bits1
  %pair.different = xor i32 %pair.bits, 65535
  br label %block.differs
other:
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %block, !prof !{!"branch_weights", i32 4, i32 1}
block:
  %at = phi i64 [ 0, %other ], [ %next, %advance ]
  %middle = call i32 @linklens.differing(ptr %a, ptr %b, i64 %at, i64 %b.moves)
  %middle.same = icmp eq i32 %middle, 0
  br i1 %middle.same, label %advance, label %block.differs
advance:
  %next = add i64 %at, 16
  %has.more = icmp ult i64 %next, %last
  br i1 %has.more, label %block, label %end
end:
  %final = call i32 @linklens.differing(ptr %a, ptr %b, i64 %last, i64 %b.moves)
  %final.same = icmp eq i32 %final, 0
  br i1 %final.same, label %equal, label %block.differs
block.differs:
  %start = phi i64 [ %pair.start, %pair.differs ], [ %at, %block ], [ %last, %end ]
  %different = phi i32 [ %pair.different, %pair.differs ], [ %middle, %block ], [ %final, %end ]
  %lane32 = call i32 @llvm.cttz.i32(i32 %different, i1 true)
  %lane = zext i32 %lane32 to i64
  %a.at = add i64 %start, %lane
  %b.at = and i64 %a.at, %b.moves
  %a.place = getelementptr i8, ptr %a, i64 %a.at
  %b.place = getelementptr i8, ptr %b, i64 %b.at
  %a.byte = load i8, ptr %a.place, align 1
  %b.byte = load i8, ptr %b.place, align 1
  %byte.below = icmp ult i8 %a.byte, %b.byte
  %byte.sign = select i1 %byte.below, i64 -1, i64 1
  ret i64 %byte.sign
short:
  %has8 = icmp uge i64 %n, 8
  br i1 %has8, label %eights, label %under8, !prof !{!"branch_weights", i32 3, i32 2}
eights:
  %a.head = call i64 @linklens.key8(ptr %a, i64 0)
  %b.head = call i64 @linklens.key8(ptr %b, i64 0)
  %head.same = icmp eq i64 %a.head, %b.head
  %a.at8 = sub i64 %n, 8
  %b.at8 = and i64 %a.at8, %b.moves
  %a.tail = call i64 @linklens.key8(ptr %a, i64 %a.at8)
  %b.tail = call i64 @linklens.key8(ptr %b, i64 %b.at8)
  %head.change = xor i64 %a.head, %b.head
  %tail.change = xor i64 %a.tail, %b.tail
  %change = or i64 %head.change, %tail.change
  %eights.same = icmp eq i64 %change, 0
  br i1 %eights.same, label %equal, label %eights.differ, !prof !{!"branch_weights", i32 3, i32 2}
eights.differ:
  %a.eights = select i1 %head.same, i64 %a.tail, i64 %a.head
  %b.eights = select i1 %head.same, i64 %b.tail, i64 %b.head
  br label %keys.differ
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
  %a.key = phi i64 [ %a.fours, %fours ], [ %a.ones, %ones ]
  %b.key = phi i64 [ %b.fours, %fours ], [ %b.ones, %ones ]
  %keys.same = icmp eq i64 %a.key, %b.key
  br i1 %keys.same, label %equal, label %keys.differ
keys.differ:
  %a.decisive = phi i64 [ %a.eights, %eights.differ ], [ %a.key, %keys ]
  %b.decisive = phi i64 [ %b.eights, %eights.differ ], [ %b.key, %keys ]
  %key.below = icmp ult i64 %a.decisive, %b.decisive
  %key.sign = select i1 %key.below, i64 -1, i64 1
  ret i64 %key.sign
equal:
  ret i64 0
}

; The order of two strings that agree as far as both go: that of the longer one's rest against blanks.
define internal i64 @linklens.break_tie(ptr %a, ptr %b, i64 %a.n, i64 %b.n) alwaysinline nounwind {
entry:
  %is.even = icmp eq i64 %a.n, %b.n
  br i1 %is.even, label %even, label %uneven, !prof !{!"branch_weights", i32 3, i32 2}
even:
  ret i64 0
uneven:
  %common = call i64 @linklens.least(i64 %a.n, i64 %b.n)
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
}

; Fortran's comparison, in which the shorter string is padded with blanks. The first test
; repeats that of `order`, and LLVM merges the two, so the commonest lengths pass one branch.
define internal i64 @linklens.compare(ptr %a, ptr %b, i64 %a.n, i64 %b.n) alwaysinline nounwind {
entry:
  %common = call i64 @linklens.least(i64 %a.n, i64 %b.n)
  %past16 = sub i64 %common, 16
  %is.pair = icmp ule i64 %past16, 16
  br i1 %is.pair, label %short, label %other, !prof !{!"branch_weights", i32 3, i32 2}
other:
  %is.long = icmp ugt i64 %common, 128
  br i1 %is.long, label %long, label %short, !prof !{!"branch_weights", i32 1, i32 20}
long:
  %verdict = call i32 @linklens.compare_long(ptr %a, ptr %b, i64 %a.n, i64 %b.n)
  %is.below = icmp slt i32 %verdict, 0
  %is.uneven = icmp ne i32 %verdict, 0
  %otherwise = zext i1 %is.uneven to i64
  %long.order = select i1 %is.below, i64 -1, i64 %otherwise
  ret i64 %long.order
short:
  %order = call i64 @linklens.order(ptr %a, ptr %b, i64 %common, i64 -1)
  %is.tied = icmp eq i64 %order, 0
  br i1 %is.tied, label %tied, label %decided, !prof !{!"branch_weights", i32 3, i32 2}
tied:
  %padded.order = call i64 @linklens.break_tie(ptr %a, ptr %b, i64 %a.n, i64 %b.n)
  ret i64 %padded.order
decided:
  ret i64 %order
}

; The C library has wider vectors than we may assume. Most strings differ early, and need none.
; Only the sign counts, so that `memcmp` can return straight to the caller.
define internal i32 @linklens.compare_long(ptr %a, ptr %b, i64 %a.n, i64 %b.n) noinline nounwind {
entry:
  %early = call i64 @linklens.order(ptr %a, ptr %b, i64 16, i64 -1)
  %starts.alike = icmp eq i64 %early, 0
  br i1 %starts.alike, label %library, label %decided
library:
  %is.even = icmp eq i64 %a.n, %b.n
  br i1 %is.even, label %even, label %uneven
even:
  %verdict = call i32 @memcmp(ptr %a, ptr %b, i64 %a.n)
  ret i32 %verdict
uneven:
  %padded.order = call i32 @linklens.compare_uneven(ptr %a, ptr %b, i64 %a.n, i64 %b.n)
  ret i32 %padded.order
decided:
  %sign = trunc i64 %early to i32
  ret i32 %sign
}

define internal i32 @linklens.compare_uneven(ptr %a, ptr %b, i64 %a.n, i64 %b.n) noinline nounwind {
entry:
  %common = call i64 @linklens.least(i64 %a.n, i64 %b.n)
  %verdict = call i32 @memcmp(ptr %a, ptr %b, i64 %common)
  %is.tied = icmp eq i32 %verdict, 0
  br i1 %is.tied, label %tied, label %decided
tied:
  %padded.order = call i64 @linklens.break_tie(ptr %a, ptr %b, i64 %a.n, i64 %b.n)
  %sign = trunc i64 %padded.order to i32
  ret i32 %sign
decided:
  ret i32 %verdict
}
