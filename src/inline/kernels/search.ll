; Searches, sixteen places at a time. Each gives a position from 1, or 0. The last block of a long
; string overlaps the one before it, and a short string is gathered by smaller loads.

; The first sixteen of %n bytes, where %n is at least 1. Lanes past the end hold zero.
define internal <16 x i8> @linklens.gather(ptr %s, i64 %n) alwaysinline nounwind {
entry:
  %is.whole = icmp uge i64 %n, 16
  br i1 %is.whole, label %whole, label %part
whole:
  %block = load <16 x i8>, ptr %s, align 1
  ret <16 x i8> %block
part:
  %bits = shl i64 %n, 3
  %over8 = icmp ugt i64 %n, 8
  br i1 %over8, label %eights, label %upto8
eights:
  %e.at = sub i64 %n, 8
  %e.s = getelementptr i8, ptr %s, i64 %e.at
  %e.low = load i64, ptr %s, align 1
  %e.tail = load i64, ptr %e.s, align 1
  %e.shift = sub i64 128, %bits
  %e.high = lshr i64 %e.tail, %e.shift
  br label %join
upto8:
  %has4 = icmp uge i64 %n, 4
  br i1 %has4, label %fours, label %ones
fours:
  %f.at = sub i64 %n, 4
  %f.s = getelementptr i8, ptr %s, i64 %f.at
  %f.v0 = load i32, ptr %s, align 1
  %f.v1 = load i32, ptr %f.s, align 1
  %f.x0 = zext i32 %f.v0 to i64
  %f.x1 = zext i32 %f.v1 to i64
  %f.shift = sub i64 %bits, 32
  %f.y1 = shl i64 %f.x1, %f.shift
  %f.low = or i64 %f.x0, %f.y1
  br label %join
ones:
  %o.at1 = lshr i64 %n, 1
  %o.at2 = sub i64 %n, 1
  %o.s1 = getelementptr i8, ptr %s, i64 %o.at1
  %o.s2 = getelementptr i8, ptr %s, i64 %o.at2
  %o.v0 = load i8, ptr %s, align 1
  %o.v1 = load i8, ptr %o.s1, align 1
  %o.v2 = load i8, ptr %o.s2, align 1
  %o.x0 = zext i8 %o.v0 to i64
  %o.x1 = zext i8 %o.v1 to i64
  %o.x2 = zext i8 %o.v2 to i64
  %o.shift1 = shl i64 %o.at1, 3
  %o.shift2 = shl i64 %o.at2, 3
  %o.y1 = shl i64 %o.x1, %o.shift1
  %o.y2 = shl i64 %o.x2, %o.shift2
  %o.y01 = or i64 %o.x0, %o.y1
  %o.low = or i64 %o.y01, %o.y2
  br label %join
join:
  %low = phi i64 [ %e.low, %eights ], [ %f.low, %fours ], [ %o.low, %ones ]
  %high = phi i64 [ %e.high, %eights ], [ 0, %fours ], [ 0, %ones ]
  %half = insertelement <2 x i64> zeroinitializer, i64 %low, i32 0
  %both = insertelement <2 x i64> %half, i64 %high, i32 1
  %lanes = bitcast <2 x i64> %both to <16 x i8>
  ret <16 x i8> %lanes
}

; One bit for each of %n lanes, where %n is at most 16.
define internal i32 @linklens.lane_bits(i64 %n) alwaysinline nounwind {
  %count = trunc i64 %n to i32
  %next = shl i32 1, %count
  %bits = sub i32 %next, 1
  ret i32 %bits
}

; The lowest bit that is set, or the highest. There is one.
define internal i32 @linklens.nearest(i32 %bits, i1 %back) alwaysinline nounwind {
  %lowest = call i32 @llvm.cttz.i32(i32 %bits, i1 true)
  %above = call i32 @llvm.ctlz.i32(i32 %bits, i1 true)
  %highest = xor i32 %above, 31
  %lane = select i1 %back, i32 %highest, i32 %lowest
  ret i32 %lane
}

; The lanes that hold one of the %k bytes of %set, where %k is at least 1.
define internal i32 @linklens.members(<16 x i8> %lanes, ptr %set, i64 %k) alwaysinline nounwind {
entry:
  br label %member
member:
  %at = phi i64 [ 0, %entry ], [ %next, %member ]
  %before = phi <16 x i8> [ zeroinitializer, %entry ], [ %found, %member ]
  %place = getelementptr i8, ptr %set, i64 %at
  %byte = load i8, ptr %place, align 1
  %wanted = call <16 x i8> @linklens.spread(i8 %byte)
  %same = icmp eq <16 x i8> %lanes, %wanted
  %filled = sext <16 x i1> %same to <16 x i8>
  %found = or <16 x i8> %before, %filled
  %next = add i64 %at, 1
  %is.last = icmp eq i64 %next, %k
  br i1 %is.last, label %done, label %member
done:
  %signs = icmp slt <16 x i8> %found, zeroinitializer
  %bits = bitcast <16 x i1> %signs to i16
  %wide = zext i16 %bits to i32
  ret i32 %wide
}

; The first or last byte that is in a set of at least one byte, or with %outside, that is not.
define internal i64 @linklens.seek(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back) alwaysinline nounwind {
entry:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %none, label %start
start:
  %width = call i64 @linklens.least(i64 %n, i64 16)
  %valid = call i32 @linklens.lane_bits(i64 %width)
  %flip = sext i1 %outside to i32
  %last = sub i64 %n, %width
  br label %block
block:
  %passed = phi i64 [ 0, %start ], [ %next, %advance ]
  %mirrored = sub i64 %last, %passed
  %at = select i1 %back, i64 %mirrored, i64 %passed
  %place = getelementptr i8, ptr %s, i64 %at
  %lanes = call <16 x i8> @linklens.gather(ptr %place, i64 %n)
  %members = call i32 @linklens.members(<16 x i8> %lanes, ptr %set, i64 %k)
  %chosen = xor i32 %members, %flip
  %hits = and i32 %chosen, %valid
  %is.miss = icmp eq i32 %hits, 0
  br i1 %is.miss, label %miss, label %hit
miss:
  %is.last = icmp eq i64 %passed, %last
  br i1 %is.last, label %none, label %advance
advance:
  %step = add i64 %passed, 16
  %next = call i64 @linklens.least(i64 %step, i64 %last)
  br label %block
hit:
  %lane32 = call i32 @linklens.nearest(i32 %hits, i1 %back)
  %lane = zext i32 %lane32 to i64
  %offset = add i64 %at, %lane
  %position = add i64 %offset, 1
  ret i64 %position
none:
  ret i64 0
}

; `seek` for an empty or a large set.
define internal i64 @linklens.seek_by_table(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back) noinline nounwind {
entry:
  %table = alloca i8, i64 256, align 16
  call void @llvm.memset.p0.i64(ptr %table, i8 0, i64 256, i1 false)
  %step = select i1 %back, i64 -1, i64 1
  %first = select i1 %back, i64 %n, i64 1
  %past = add i64 %n, 1
  %end = select i1 %back, i64 0, i64 %past
  %unwanted = zext i1 %outside to i8
  br label %fill
fill:
  %at = phi i64 [ 0, %entry ], [ %next, %mark ]
  %is.full = icmp eq i64 %at, %k
  br i1 %is.full, label %walk, label %mark
mark:
  %member.place = getelementptr i8, ptr %set, i64 %at
  %member = load i8, ptr %member.place, align 1
  %member.row = zext i8 %member to i64
  %member.cell = getelementptr i8, ptr %table, i64 %member.row
  store i8 1, ptr %member.cell, align 1
  %next = add i64 %at, 1
  br label %fill
walk:
  %position = phi i64 [ %first, %fill ], [ %further, %look ]
  %is.over = icmp eq i64 %position, %end
  br i1 %is.over, label %none, label %look
look:
  %offset = sub i64 %position, 1
  %place = getelementptr i8, ptr %s, i64 %offset
  %byte = load i8, ptr %place, align 1
  %row = zext i8 %byte to i64
  %cell = getelementptr i8, ptr %table, i64 %row
  %is.member = load i8, ptr %cell, align 1
  %further = add i64 %position, %step
  %is.miss = icmp eq i8 %is.member, %unwanted
  br i1 %is.miss, label %walk, label %hit
hit:
  ret i64 %position
none:
  ret i64 0
}

; SCAN, or with %outside, VERIFY. The set's size weighs on every block, and on a table only once.
define internal i64 @linklens.scan(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back) alwaysinline nounwind {
entry:
  %k.less = sub i64 %k, 1
  %is.small = icmp ult i64 %k.less, 12
  br i1 %is.small, label %small, label %other
small:
  %by.lanes = call i64 @linklens.seek(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back)
  ret i64 %by.lanes
other:
  %by.table = call i64 @linklens.seek_by_table(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back)
  ret i64 %by.table
}

define internal i64 @linklens.len_trim(ptr %s, i64 %n) alwaysinline nounwind {
  %blank = call ptr @linklens.blank_block()
  %kept = call i64 @linklens.seek(ptr %s, i64 %n, ptr %blank, i64 1, i1 true, i1 true)
  ret i64 %kept
}

; Writes %s without its leading blanks to %d, and pads to %d.n.
define internal void @linklens.adjustl(ptr %d, i64 %d.n, ptr %s, i64 %n) alwaysinline nounwind {
  %blank = call ptr @linklens.blank_block()
  %position = call i64 @linklens.seek(ptr %s, i64 %n, ptr %blank, i64 1, i1 true, i1 false)
  %offset = sub i64 %position, 1
  %skipped = call i64 @linklens.least(i64 %offset, i64 %n)
  %kept = sub i64 %n, %skipped
  %rest = getelementptr i8, ptr %s, i64 %skipped
  call void @linklens.move(ptr %d, ptr %rest, i64 %kept)
  %filled = call i64 @linklens.least(i64 %kept, i64 %d.n)
  call void @linklens.pad(ptr %d, i64 %filled, i64 %d.n)
  ret void
}

define internal void @linklens.adjustr(ptr %d, ptr %s, i64 %n) alwaysinline nounwind {
  %kept = call i64 @linklens.len_trim(ptr %s, i64 %n)
  %gap = sub i64 %n, %kept
  %rest = getelementptr i8, ptr %d, i64 %gap
  call void @linklens.move(ptr %rest, ptr %s, i64 %kept)
  call void @linklens.pad(ptr %d, i64 0, i64 %gap)
  ret void
}

; INDEX. Only the places where the word's first and last bytes both match are compared in full.
define internal i64 @linklens.index(ptr %s, i64 %n, ptr %word, i64 %w, i1 %back) alwaysinline nounwind {
entry:
  %is.longer = icmp ugt i64 %w, %n
  br i1 %is.longer, label %none, label %fits
fits:
  %spare = sub i64 %n, %w
  %places = add i64 %spare, 1
  %is.empty = icmp eq i64 %w, 0
  br i1 %is.empty, label %empty, label %some
empty:
  %anywhere = select i1 %back, i64 %places, i64 1
  ret i64 %anywhere
some:
  %head = load i8, ptr %word, align 1
  %is.byte = icmp eq i64 %w, 1
  %is.huge = icmp ugt i64 %n, 32
  %forward = xor i1 %back, true
  %is.huge.byte = and i1 %is.byte, %is.huge
  %suits.library = and i1 %is.huge.byte, %forward
  br i1 %suits.library, label %library, label %start
library:
  %code = zext i8 %head to i32
  %found = call ptr @memchr(ptr %s, i32 %code, i64 %n)
  %is.absent = icmp eq ptr %found, null
  br i1 %is.absent, label %none, label %library.hit
library.hit:
  %found.address = ptrtoint ptr %found to i64
  %s.address = ptrtoint ptr %s to i64
  %distance = sub i64 %found.address, %s.address
  %library.position = add i64 %distance, 1
  ret i64 %library.position
start:
  %tail.at = sub i64 %w, 1
  %tail.place = getelementptr i8, ptr %word, i64 %tail.at
  %tail = load i8, ptr %tail.place, align 1
  %heads = call <16 x i8> @linklens.spread(i8 %head)
  %tails = call <16 x i8> @linklens.spread(i8 %tail)
  %width = call i64 @linklens.least(i64 %places, i64 16)
  %valid = call i32 @linklens.lane_bits(i64 %width)
  %last = sub i64 %places, %width
  br label %block
block:
  %passed = phi i64 [ 0, %start ], [ %next, %advance ]
  %mirrored = sub i64 %last, %passed
  %at = select i1 %back, i64 %mirrored, i64 %passed
  %starts = getelementptr i8, ptr %s, i64 %at
  %ends = getelementptr i8, ptr %starts, i64 %tail.at
  %start.lanes = call <16 x i8> @linklens.gather(ptr %starts, i64 %places)
  %end.lanes = call <16 x i8> @linklens.gather(ptr %ends, i64 %places)
  %start.hits = call i32 @linklens.same_lanes(<16 x i8> %start.lanes, <16 x i8> %heads)
  %end.hits = call i32 @linklens.same_lanes(<16 x i8> %end.lanes, <16 x i8> %tails)
  %both.hits = and i32 %start.hits, %end.hits
  %hits = and i32 %both.hits, %valid
  br label %candidates
candidates:
  %untried = phi i32 [ %hits, %block ], [ %others, %whole ]
  %is.miss = icmp eq i32 %untried, 0
  br i1 %is.miss, label %miss, label %candidate
candidate:
  %lane32 = call i32 @linklens.nearest(i32 %untried, i1 %back)
  %lane = zext i32 %lane32 to i64
  %has.middle = icmp ugt i64 %w, 2
  br i1 %has.middle, label %whole, label %hit
whole:
  %place = getelementptr i8, ptr %starts, i64 %lane
  %order = call i64 @linklens.order(ptr %place, ptr %word, i64 %w, i64 -1)
  %bit = shl i32 1, %lane32
  %others = xor i32 %untried, %bit
  %is.match = icmp eq i64 %order, 0
  br i1 %is.match, label %hit, label %candidates
miss:
  %is.last = icmp eq i64 %passed, %last
  br i1 %is.last, label %none, label %advance
advance:
  %step = add i64 %passed, 16
  %next = call i64 @linklens.least(i64 %step, i64 %last)
  br label %block
hit:
  %offset = add i64 %at, %lane
  %position = add i64 %offset, 1
  ret i64 %position
none:
  ret i64 0
}
