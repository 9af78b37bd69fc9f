; Searches, sixteen places at a time. Each gives a position from 1, or 0. The last block of a long
; string overlaps the one before it, and a short string is gathered by smaller loads.

; One to fifteen bytes. Lanes past the end hold zero.
define internal <16 x i8> @linklens.gather(ptr %s, i64 %n) alwaysinline nounwind {
entry:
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
  %flip = select i1 %outside, i32 65535, i32 0
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
short:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %none, label %few
few:
  %few.lanes = call <16 x i8> @linklens.gather(ptr %s, i64 %n)
  %few.members = call i32 @linklens.members(<16 x i8> %few.lanes, ptr %set, i64 %k)
  %few.chosen = xor i32 %few.members, %flip
  %valid = call i32 @linklens.lane_bits(i64 %n)
  %few.hits = and i32 %few.chosen, %valid
  %few.miss = icmp eq i32 %few.hits, 0
  br i1 %few.miss, label %none, label %hit
long:
  %last = sub i64 %n, 16
  br label %block
block:
  %passed = phi i64 [ 0, %long ], [ %next, %advance ]
  %mirrored = sub i64 %last, %passed
  %block.at = select i1 %back, i64 %mirrored, i64 %passed
  %place = getelementptr i8, ptr %s, i64 %block.at
  %lanes = load <16 x i8>, ptr %place, align 1
  %members = call i32 @linklens.members(<16 x i8> %lanes, ptr %set, i64 %k)
  %block.hits = xor i32 %members, %flip
  %is.miss = icmp eq i32 %block.hits, 0
  br i1 %is.miss, label %miss, label %hit
miss:
  %is.last = icmp eq i64 %passed, %last
  br i1 %is.last, label %none, label %advance
advance:
  %step = add i64 %passed, 16
  %next = call i64 @linklens.least(i64 %step, i64 %last)
  br label %block
hit:
  %at = phi i64 [ 0, %few ], [ %block.at, %block ]
  %hits = phi i32 [ %few.hits, %few ], [ %block.hits, %block ]
  %lane32 = call i32 @linklens.nearest(i32 %hits, i1 %back)
  %lane = zext i32 %lane32 to i64
  %offset = add i64 %at, %lane
  %position = add i64 %offset, 1
  ret i64 %position
none:
  ret i64 0
}

; Whether a byte is in a set of sixteen or more.
define internal i1 @linklens.is_member(i8 %byte, ptr %set, i64 %k) alwaysinline nounwind {
entry:
  %wanted = call <16 x i8> @linklens.spread(i8 %byte)
  %last = sub i64 %k, 16
  %last.hits = call i32 @linklens.same_at(ptr %set, i64 %last, <16 x i8> %wanted)
  br label %block
block:
  %at = phi i64 [ 0, %entry ], [ %next, %block ]
  %before = phi i32 [ %last.hits, %entry ], [ %found, %block ]
  %hits = call i32 @linklens.same_at(ptr %set, i64 %at, <16 x i8> %wanted)
  %found = or i32 %before, %hits
  %next = add i64 %at, 16
  %has.more = icmp ult i64 %next, %last
  br i1 %has.more, label %block, label %done
done:
  %is.member = icmp ne i32 %found, 0
  ret i1 %is.member
}

; `seek` for a large set. The nearest bytes are sought in it one by one, and only a long search pays for a table.
define internal i64 @linklens.seek_in_large(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back) noinline nounwind {
entry:
  %is.long = icmp ugt i64 %n, 24
  %few = select i1 %is.long, i64 8, i64 %n
  br label %walk
walk:
  %passed = phi i64 [ 0, %entry ], [ %next, %look ]
  %is.over = icmp eq i64 %passed, %few
  br i1 %is.over, label %over, label %look
look:
  %next = add i64 %passed, 1
  %mirrored = sub i64 %n, %next
  %offset = select i1 %back, i64 %mirrored, i64 %passed
  %place = getelementptr i8, ptr %s, i64 %offset
  %byte = load i8, ptr %place, align 1
  %is.member = call i1 @linklens.is_member(i8 %byte, ptr %set, i64 %k)
  %is.miss = icmp eq i1 %is.member, %outside
  br i1 %is.miss, label %walk, label %hit
hit:
  %position = add i64 %offset, 1
  ret i64 %position
over:
  br i1 %is.long, label %table, label %none
table:
  %by.table = call i64 @linklens.seek_by_table(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back)
  ret i64 %by.table
none:
  ret i64 0
}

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

; SCAN, or with %outside, VERIFY. The set's size weighs on every block.
define internal i64 @linklens.scan(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back) alwaysinline nounwind {
entry:
  %k.less = sub i64 %k, 1
  %is.small = icmp ult i64 %k.less, 15
  br i1 %is.small, label %small, label %other
small:
  %by.lanes = call i64 @linklens.seek(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back)
  ret i64 %by.lanes
other:
  %fewest = call i64 @linklens.least(i64 %n, i64 %k)
  %is.empty = icmp eq i64 %fewest, 0
  br i1 %is.empty, label %empty, label %large
empty:
  %first = call i64 @linklens.least(i64 %n, i64 1)
  %nearest = select i1 %back, i64 %n, i64 %first
  %position = select i1 %outside, i64 %nearest, i64 0
  ret i64 %position
large:
  %by.bytes = call i64 @linklens.seek_in_large(ptr %s, i64 %n, ptr %set, i64 %k, i1 %outside, i1 %back)
  ret i64 %by.bytes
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
