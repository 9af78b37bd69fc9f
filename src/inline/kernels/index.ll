; INDEX. Only the places where the word's first and last bytes both match are compared in full.
; The inlined part is for words of up to eight bytes, and has few enough values to stay in registers.

; Bit k is set where the word's ends match at %at + k. Sixteen places must be left.
define internal i32 @linklens.ends_match(ptr %s, i64 %at, i64 %tail.at, <16 x i8> %heads, <16 x i8> %tails) alwaysinline nounwind {
  %ends = getelementptr i8, ptr %s, i64 %tail.at
  %head.hits = call i32 @linklens.same_at(ptr %s, i64 %at, <16 x i8> %heads)
  %tail.hits = call i32 @linklens.same_at(ptr %ends, i64 %at, <16 x i8> %tails)
  %hits = and i32 %head.hits, %tail.hits
  ret i32 %hits
}

define internal <16 x i8> @linklens.spread_from(ptr %s, i64 %at) alwaysinline nounwind {
  %place = getelementptr i8, ptr %s, i64 %at
  %byte = load i8, ptr %place, align 1
  %all = call <16 x i8> @linklens.spread(i8 %byte)
  ret <16 x i8> %all
}

; `ends_match` for a whole text with fewer than sixteen places.
define internal i32 @linklens.few_ends_match(ptr %s, i64 %n, i64 %tail.at, <16 x i8> %heads, <16 x i8> %tails) alwaysinline nounwind {
entry:
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
short:
  %all = call <16 x i8> @linklens.gather(ptr %s, i64 %n)
  %valid = call i32 @linklens.lane_bits(i64 %n)
  br label %match
long:
  %last = sub i64 %n, 16
  %last.place = getelementptr i8, ptr %s, i64 %last
  %first.lanes = load <16 x i8>, ptr %s, align 1
  %last.lanes = load <16 x i8>, ptr %last.place, align 1
  %first.tail = sub i64 %tail.at, %last
  br label %match
match:
  %starts = phi <16 x i8> [ %all, %short ], [ %first.lanes, %long ]
  %ends = phi <16 x i8> [ %all, %short ], [ %last.lanes, %long ]
  %within = phi i32 [ %valid, %short ], [ 65535, %long ]
  %skipped = phi i64 [ %tail.at, %short ], [ %first.tail, %long ]
  %head.hits = call i32 @linklens.same_lanes(<16 x i8> %starts, <16 x i8> %heads)
  %end.hits = call i32 @linklens.same_lanes(<16 x i8> %ends, <16 x i8> %tails)
  %real.hits = and i32 %end.hits, %within
  %shift = trunc i64 %skipped to i32
  %tail.hits = lshr i32 %real.hits, %shift
  %hits = and i32 %head.hits, %tail.hits
  ret i32 %hits
}

; Whether the word is at %s, given that its ends are. Unless %is.long, it has at most eight bytes.
define internal i1 @linklens.is_word(ptr %s, ptr %word, i64 %w, i1 %is.long) alwaysinline nounwind {
entry:
  br i1 %is.long, label %long, label %short
long:
  %order = call i64 @linklens.order(ptr %s, ptr %word, i64 %w, i64 -1)
  %is.tied = icmp eq i64 %order, 0
  ret i1 %is.tied
short:
  %has4 = icmp uge i64 %w, 4
  br i1 %has4, label %fours, label %ones
fours:
  %at4 = sub i64 %w, 4
  %s.tail = getelementptr i8, ptr %s, i64 %at4
  %word.tail = getelementptr i8, ptr %word, i64 %at4
  %s0 = load i32, ptr %s, align 1
  %s1 = load i32, ptr %s.tail, align 1
  %word0 = load i32, ptr %word, align 1
  %word1 = load i32, ptr %word.tail, align 1
  %change0 = xor i32 %s0, %word0
  %change1 = xor i32 %s1, %word1
  %change = or i32 %change0, %change1
  %fours.same = icmp eq i32 %change, 0
  ret i1 %fours.same
ones:
  %has.middle = icmp eq i64 %w, 3
  br i1 %has.middle, label %middle, label %same
middle:
  %s.place = getelementptr i8, ptr %s, i64 1
  %word.place = getelementptr i8, ptr %word, i64 1
  %s.byte = load i8, ptr %s.place, align 1
  %word.byte = load i8, ptr %word.place, align 1
  %middle.same = icmp eq i8 %s.byte, %word.byte
  ret i1 %middle.same
same:
  ret i1 true
}

; The search itself, for a word that is not empty and no longer than the text.
define internal i64 @linklens.find(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back, i1 %is.long) alwaysinline nounwind {
entry:
  %tail.at = sub i64 %w, 1
  %heads = call <16 x i8> @linklens.spread_from(ptr %word, i64 0)
  %tails = call <16 x i8> @linklens.spread_from(ptr %word, i64 %tail.at)
  %spare = sub i64 %n, %w
  %last = sub i64 %spare, 15
  %has.few = icmp slt i64 %last, 0
  br i1 %has.few, label %few, label %block
few:
  %few.hits = call i32 @linklens.few_ends_match(ptr %s, i64 %n, i64 %tail.at, <16 x i8> %heads, <16 x i8> %tails)
  %few.miss = icmp eq i32 %few.hits, 0
  br i1 %few.miss, label %none, label %candidate
block:
  %passed = phi i64 [ 0, %entry ], [ %next, %advance ]
  %mirrored = sub i64 %last, %passed
  %block.at = select i1 %back, i64 %mirrored, i64 %passed
  %hits = call i32 @linklens.ends_match(ptr %s, i64 %block.at, i64 %tail.at, <16 x i8> %heads, <16 x i8> %tails)
  %is.miss = icmp eq i32 %hits, 0
  br i1 %is.miss, label %miss, label %candidate
candidate:
  %untried = phi i32 [ %few.hits, %few ], [ %hits, %block ], [ %others, %wrong ]
  %tried = phi i64 [ 0, %few ], [ %passed, %block ], [ %tried, %wrong ]
  %at = phi i64 [ 0, %few ], [ %block.at, %block ], [ %at, %wrong ]
  %lane32 = call i32 @linklens.nearest(i32 %untried, i1 %back)
  %lane = zext i32 %lane32 to i64
  %offset = add i64 %at, %lane
  %place = getelementptr i8, ptr %s, i64 %offset
  %is.match = call i1 @linklens.is_word(ptr %place, ptr %word, i64 %w, i1 %is.long)
  br i1 %is.match, label %hit, label %wrong, !prof !{!"branch_weights", i32 4, i32 1}
wrong:
  %bit = shl i32 1, %lane32
  %without.highest = xor i32 %untried, %bit
  %borrowed = sub i32 %untried, 1
  %without.lowest = and i32 %untried, %borrowed
  %others = select i1 %back, i32 %without.highest, i32 %without.lowest
  %is.spent = icmp eq i32 %others, 0
  br i1 %is.spent, label %miss, label %candidate
miss:
  %done = phi i64 [ %passed, %block ], [ %tried, %wrong ]
  %is.last = icmp sge i64 %done, %last
  br i1 %is.last, label %none, label %advance
advance:
  %step = add i64 %done, 16
  %next = call i64 @linklens.least(i64 %step, i64 %last)
  br label %block
hit:
  %position = add i64 %offset, 1
  ret i64 %position
none:
  ret i64 0
}

define internal i64 @linklens.find_long(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back) noinline nounwind {
  %position = call i64 @linklens.find(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back, i1 true)
  ret i64 %position
}

; One byte in a long text, for which the C library has wider vectors.
define internal i64 @linklens.find_byte(ptr %s, i64 %n, ptr %word) noinline nounwind {
  %byte = load i8, ptr %word, align 1
  %code = zext i8 %byte to i32
  %found = call ptr @memchr(ptr %s, i32 %code, i64 %n)
  %found.address = ptrtoint ptr %found to i64
  %s.address = ptrtoint ptr %s to i64
  %distance = sub i64 %found.address, %s.address
  %place = add i64 %distance, 1
  %is.absent = icmp eq ptr %found, null
  %position = select i1 %is.absent, i64 0, i64 %place
  ret i64 %position
}

; One byte in a text of one to three, which is not worth gathering into a vector.
define internal i64 @linklens.find_in_three(ptr %s, i64 %n, ptr %word) alwaysinline nounwind {
  %at1 = lshr i64 %n, 1
  %at2 = sub i64 %n, 1
  %s1 = getelementptr i8, ptr %s, i64 %at1
  %s2 = getelementptr i8, ptr %s, i64 %at2
  %byte = load i8, ptr %word, align 1
  %v0 = load i8, ptr %s, align 1
  %v1 = load i8, ptr %s1, align 1
  %v2 = load i8, ptr %s2, align 1
  %is0 = icmp eq i8 %v0, %byte
  %is1 = icmp eq i8 %v1, %byte
  %is2 = icmp eq i8 %v2, %byte
  %from2 = select i1 %is2, i64 %n, i64 0
  %from1 = select i1 %is1, i64 2, i64 %from2
  %position = select i1 %is0, i64 1, i64 %from1
  ret i64 %position
}

define internal i64 @linklens.index(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back) alwaysinline nounwind {
entry:
  %is.longer = icmp ugt i64 %w, %n
  br i1 %is.longer, label %none, label %fits, !prof !{!"branch_weights", i32 1, i32 20}
fits:
  %tail.at = sub i64 %w, 1
  %is.short = icmp ult i64 %tail.at, 8
  br i1 %is.short, label %short, label %other, !prof !{!"branch_weights", i32 8, i32 1}
short:
  %past4 = sub i64 %n, 4
  %is.extreme = icmp ugt i64 %past4, 60
  br i1 %is.extreme, label %extreme, label %here, !prof !{!"branch_weights", i32 1, i32 2}
extreme:
  %is.byte = icmp eq i64 %w, 1
  %is.plain = select i1 %back, i1 false, i1 %is.byte
  br i1 %is.plain, label %byte, label %here
byte:
  %is.tiny = icmp ult i64 %n, 4
  br i1 %is.tiny, label %tiny, label %library
tiny:
  %tiny.position = call i64 @linklens.find_in_three(ptr %s, i64 %n, ptr %word)
  ret i64 %tiny.position
here:
  %position = call i64 @linklens.find(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back, i1 false)
  ret i64 %position
library:
  %byte.position = call i64 @linklens.find_byte(ptr %s, i64 %n, ptr %word)
  ret i64 %byte.position
other:
  %is.empty = icmp eq i64 %w, 0
  br i1 %is.empty, label %empty, label %long
empty:
  %past = add i64 %n, 1
  %anywhere = select i1 %back, i64 %past, i64 1
  ret i64 %anywhere
long:
  %long.position = call i64 @linklens.find_long(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back)
  ret i64 %long.position
none:
  ret i64 0
}
