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

; memmove. Two moves of one width cover any length from that width to twice it, and four moves to
; four times it. All loads come before all stores, which makes overlap harmless.
define internal void @linklens.move(ptr %d, ptr %s, i64 %n) alwaysinline nounwind {
entry:
  %known = call i1 @llvm.is.constant.i64(i64 %n)
  br i1 %known, label %library, label %unknown
unknown:
  %last = sub i64 %n, 16
  %is.pair = icmp ule i64 %last, 16
  br i1 %is.pair, label %pair, label %other, !prof !{!"branch_weights", i32 3, i32 2}
pair:
  %ps1 = getelementptr i8, ptr %s, i64 %last
  %pv0 = load <16 x i8>, ptr %s, align 1
  %pv1 = load <16 x i8>, ptr %ps1, align 1
  %pd1 = getelementptr i8, ptr %d, i64 %last
  store <16 x i8> %pv0, ptr %d, align 1
  store <16 x i8> %pv1, ptr %pd1, align 1
  ret void
other:
  %is.short = icmp ult i64 %n, 16
  br i1 %is.short, label %short, label %long
long:
  %is.wide = icmp ule i64 %n, 64
  br i1 %is.wide, label %wide, label %library
wide:
  %w2 = sub i64 %n, 32
  %ws1 = getelementptr i8, ptr %s, i64 16
  %ws2 = getelementptr i8, ptr %s, i64 %w2
  %ws3 = getelementptr i8, ptr %s, i64 %last
  %wv0 = load <16 x i8>, ptr %s, align 1
  %wv1 = load <16 x i8>, ptr %ws1, align 1
  %wv2 = load <16 x i8>, ptr %ws2, align 1
  %wv3 = load <16 x i8>, ptr %ws3, align 1
  %wd1 = getelementptr i8, ptr %d, i64 16
  %wd2 = getelementptr i8, ptr %d, i64 %w2
  %wd3 = getelementptr i8, ptr %d, i64 %last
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
