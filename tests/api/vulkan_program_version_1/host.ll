define void @function0.main(ptr %context, ptr %arguments, ptr %results) nounwind {
entry0:
  %slots = alloca [8 x ptr]
  %slot_count = add i64 0, 8
  %words = alloca [9 x i64]
  call void @vm.enter(ptr %context, ptr %slots, i64 %slot_count)
  %v2 = load i64, ptr %context
  %v3 = icmp ne i64 %v2, 0
  br i1 %v3, label %exit1, label %ok4
ok4:
  %v5 = getelementptr i64, ptr %context, i64 4
  %v6 = load ptr, ptr %v5
  %globals = load ptr, ptr %v6
  %v7 = getelementptr i64, ptr %v6, i64 1
  %rodata = load ptr, ptr %v7
  %v8 = load ptr, ptr %arguments
  %v9 = getelementptr i64, ptr %arguments, i64 1
  %v10 = load float, ptr %v9
  %v11 = call i64 @hal.buffer_view.dim(ptr %context, ptr %v8, i64 0) ; op 671
  %v12 = load i64, ptr %context ; op 671
  %v13 = icmp ne i64 %v12, 0 ; op 671
  br i1 %v13, label %exit1, label %ok14 ; op 671
ok14:
  %v15 = mul i64 %v11, 4 ; op 119
  %v16 = call ptr @hal.buffer_view.buffer(ptr %context, ptr %v8) ; op 674
  call void @vm.move(ptr %slots, ptr %v16) ; op 674
  %v17 = load i64, ptr %context ; op 674
  %v18 = icmp ne i64 %v17, 0 ; op 674
  br i1 %v18, label %exit1, label %ok19 ; op 674
ok19:
  %v20 = icmp ule i64 %v11, 72057594037927936 ; op 44
  %v21 = select i1 %v20, i32 0, i32 9 ; op 680
  %v22 = getelementptr i64, ptr %rodata, i64 7 ; op 683
  %v23 = load ptr, ptr %v22 ; op 683
  %v24 = icmp ne i32 %v21, 0 ; op 685
  br i1 %v24, label %then25, label %else26 ; op 685
then25:
  %v27 = sext i32 %v21 to i64 ; op 685
  call void @vm.fail(ptr %context, i64 %v27, ptr %v23) ; op 685
  br label %exit1 ; op 685
else26:
  %v28 = getelementptr i64, ptr %rodata, i64 8 ; op 693
  %v29 = load ptr, ptr %v28 ; op 693
  %v30 = icmp ne i32 %v21, 0 ; op 695
  br i1 %v30, label %then31, label %else32 ; op 695
then31:
  %v33 = sext i32 %v21 to i64 ; op 695
  call void @vm.fail(ptr %context, i64 %v33, ptr %v29) ; op 695
  br label %exit1 ; op 695
else32:
  %v34 = icmp eq i64 %v11, %v11 ; op 64
  %v35 = select i1 %v34, i32 0, i32 9 ; op 700
  %v36 = getelementptr i64, ptr %rodata, i64 9 ; op 703
  %v37 = load ptr, ptr %v36 ; op 703
  %v38 = icmp ne i32 %v35, 0 ; op 705
  br i1 %v38, label %then39, label %else40 ; op 705
then39:
  %v41 = sext i32 %v35 to i64 ; op 705
  call void @vm.fail(ptr %context, i64 %v41, ptr %v37) ; op 705
  br label %exit1 ; op 705
else40:
  %v42 = load ptr, ptr %globals ; op 706
  %v43 = call ptr @vm.retain(ptr %v42) ; op 706
  %v44 = getelementptr i64, ptr %slots, i64 1 ; op 706
  call void @vm.move(ptr %v44, ptr %v43) ; op 706
  %v45 = call ptr @hal.device.allocator(ptr %context, ptr %v43) ; op 709
  %v46 = getelementptr i64, ptr %slots, i64 2 ; op 709
  call void @vm.move(ptr %v46, ptr %v45) ; op 709
  %v47 = load i64, ptr %context ; op 709
  %v48 = icmp ne i64 %v47, 0 ; op 709
  br i1 %v48, label %exit1, label %ok49 ; op 709
ok49:
  %v50 = call ptr @hal.allocator.allocate(ptr %context, ptr %v45, i64 %v15) ; op 712
  %v51 = getelementptr i64, ptr %slots, i64 3 ; op 712
  call void @vm.move(ptr %v51, ptr %v50) ; op 712
  %v52 = load i64, ptr %context ; op 712
  %v53 = icmp ne i64 %v52, 0 ; op 712
  br i1 %v53, label %exit1, label %ok54 ; op 712
ok54:
  %v55 = icmp ule i64 32, 63 ; op 157
  %v56 = select i1 %v55, i64 32, i64 63 ; op 157
  %v57 = lshr i64 %v11, %v56 ; op 157
  %v58 = select i1 %v55, i64 %v57, i64 zeroinitializer ; op 157
  %v59 = trunc i64 %v11 to i32 ; op 159
  %v60 = trunc i64 %v58 to i32 ; op 161
  %v61 = bitcast float %v10 to i32 ; op 163
  %v62 = call ptr @hal.command_buffer.create(ptr %context, ptr %v43) ; op 715
  %v63 = getelementptr i64, ptr %slots, i64 4 ; op 715
  call void @vm.move(ptr %v63, ptr %v62) ; op 715
  %v64 = load i64, ptr %context ; op 715
  %v65 = icmp ne i64 %v64, 0 ; op 715
  br i1 %v65, label %exit1, label %ok66 ; op 715
ok66:
  %v67 = getelementptr i64, ptr %globals, i64 3 ; op 717
  %v68 = load ptr, ptr %v67 ; op 717
  %v69 = call ptr @vm.retain(ptr %v68) ; op 717
  %v70 = getelementptr i64, ptr %slots, i64 5 ; op 717
  call void @vm.move(ptr %v70, ptr %v69) ; op 717
  %v71 = icmp eq i64 256, 0 ; op 387
  %v72 = icmp eq i64 256, -1 ; op 387
  %v73 = select i1 %v72, i64 1, i64 256 ; op 387
  %v74 = sub i64 zeroinitializer, %v11 ; op 387
  %v75 = select i1 %v72, i64 %v74, i64 %v11 ; op 387
  %v76 = select i1 %v71, i64 1, i64 %v73 ; op 387
  %v77 = sdiv i64 %v75, %v76 ; op 387
  %v78 = srem i64 %v75, %v76 ; op 387
  %v79 = select i1 %v71, i64 -1, i64 %v77 ; op 387
  %v80 = select i1 %v71, i64 %v11, i64 %v78 ; op 387
  %v81 = icmp ne i64 %v80, 0 ; op 387
  %v82 = icmp ne i64 256, 0 ; op 387
  %v83 = and i1 %v81, %v82 ; op 387
  %v84 = xor i64 %v11, 256 ; op 387
  %v85 = icmp sge i64 %v84, 0 ; op 387
  %v86 = and i1 %v83, %v85 ; op 387
  %v87 = add i64 %v79, 1 ; op 387
  %v88 = select i1 %v86, i64 %v87, i64 %v79 ; op 387
  %v89 = sext i32 %v59 to i64 ; op 720
  %v90 = sext i32 %v60 to i64 ; op 720
  %v91 = sext i32 %v61 to i64 ; op 720
  store i64 %v89, ptr %words ; op 720
  %v92 = getelementptr i64, ptr %words, i64 1 ; op 720
  store i64 %v90, ptr %v92 ; op 720
  %v93 = getelementptr i64, ptr %words, i64 2 ; op 720
  store i64 %v91, ptr %v93 ; op 720
  %v94 = getelementptr i64, ptr %words, i64 3 ; op 720
  store ptr %v16, ptr %v94 ; op 720
  %v95 = getelementptr i64, ptr %words, i64 4 ; op 720
  store i64 0, ptr %v95 ; op 720
  %v96 = getelementptr i64, ptr %words, i64 5 ; op 720
  store i64 %v15, ptr %v96 ; op 720
  %v97 = getelementptr i64, ptr %words, i64 6 ; op 720
  store ptr %v50, ptr %v97 ; op 720
  %v98 = getelementptr i64, ptr %words, i64 7 ; op 720
  store i64 0, ptr %v98 ; op 720
  %v99 = getelementptr i64, ptr %words, i64 8 ; op 720
  store i64 %v15, ptr %v99 ; op 720
  %v100 = getelementptr i64, ptr %words, i64 3 ; op 720
  call void @hal.command_buffer.dispatch(ptr %context, ptr %v62, ptr %v69, i64 0, i64 %v88, i64 1, i64 1, i64 3, ptr %words, i64 6, ptr %v100) ; op 720
  %v101 = load i64, ptr %context ; op 720
  %v102 = icmp ne i64 %v101, 0 ; op 720
  br i1 %v102, label %exit1, label %ok103 ; op 720
ok103:
  %v104 = call ptr @hal.fence.create(ptr %context, ptr %v43) ; op 722
  %v105 = getelementptr i64, ptr %slots, i64 6 ; op 722
  call void @vm.move(ptr %v105, ptr %v104) ; op 722
  %v106 = load i64, ptr %context ; op 722
  %v107 = icmp ne i64 %v106, 0 ; op 722
  br i1 %v107, label %exit1, label %ok108 ; op 722
ok108:
  call void @hal.device.queue.execute(ptr %context, ptr %v43, ptr null, ptr %v104, ptr %v62) ; op 727
  %v109 = load i64, ptr %context ; op 727
  %v110 = icmp ne i64 %v109, 0 ; op 727
  br i1 %v110, label %exit1, label %ok111 ; op 727
ok111:
  store ptr %v104, ptr %words ; op 729
  call void @hal.fence.await(ptr %context, i64 1, ptr %words) ; op 729
  %v112 = load i64, ptr %context ; op 729
  %v113 = icmp ne i64 %v112, 0 ; op 729
  br i1 %v113, label %exit1, label %ok114 ; op 729
ok114:
  %v115 = sext i32 553648160 to i64 ; op 733
  store i64 %v11, ptr %words ; op 733
  %v116 = call ptr @hal.buffer_view.create(ptr %context, ptr %v50, i64 0, i64 %v15, i64 %v115, i64 1, ptr %words) ; op 733
  %v117 = getelementptr i64, ptr %slots, i64 7 ; op 733
  call void @vm.move(ptr %v117, ptr %v116) ; op 733
  %v118 = load i64, ptr %context ; op 733
  %v119 = icmp ne i64 %v118, 0 ; op 733
  br i1 %v119, label %exit1, label %ok120 ; op 733
ok120:
  %v121 = call ptr @vm.retain(ptr %v116) ; op 735
  store ptr %v116, ptr %results ; op 735
  br label %exit1 ; op 735
exit1:
  call void @vm.leave(ptr %slots, i64 %slot_count)
  ret void
}

define void @function1.__init(ptr %context, ptr %arguments, ptr %results) nounwind {
entry0:
  %slots = alloca [6 x ptr]
  %slot_count = add i64 0, 6
  %words = alloca [0 x i64]
  call void @vm.enter(ptr %context, ptr %slots, i64 %slot_count)
  %v2 = load i64, ptr %context
  %v3 = icmp ne i64 %v2, 0
  br i1 %v3, label %exit1, label %ok4
ok4:
  %v5 = getelementptr i64, ptr %context, i64 4
  %v6 = load ptr, ptr %v5
  %globals = load ptr, ptr %v6
  %v7 = getelementptr i64, ptr %v6, i64 1
  %rodata = load ptr, ptr %v7
  %v23 = call i64 @hal.devices.count(ptr %context) ; op 567
  %v24 = load i64, ptr %context ; op 567
  %v25 = icmp ne i64 %v24, 0 ; op 567
  br i1 %v25, label %exit1, label %ok26 ; op 567
ok26:
  br label %block11 ; op 518
block11:
  %v8 = phi i64 [0, %ok26], [%v119, %ok109]
  %v9 = phi i64 [0, %ok26], [%v116, %ok109]
  %v10 = phi i64 [-1, %ok26], [%v118, %ok109]
  call void @vm.poll(ptr %context)
  %v27 = load i64, ptr %context
  %v28 = icmp ne i64 %v27, 0
  br i1 %v28, label %exit1, label %ok29
ok29:
  %v30 = icmp slt i64 %v8, %v23 ; op 519
  br i1 %v30, label %then31, label %else32 ; op 521
then31:
  br label %block22 ; op 521
else32:
  br label %block14 ; op 521
block14:
  %v12 = phi i64 [%v9, %else32]
  %v13 = phi i64 [%v10, %else32]
  %v33 = call ptr @hal.devices.get(ptr %context, i64 %v13) ; op 609
  call void @vm.move(ptr %slots, ptr %v33) ; op 609
  %v34 = load i64, ptr %context ; op 609
  %v35 = icmp ne i64 %v34, 0 ; op 609
  br i1 %v35, label %exit1, label %ok36 ; op 609
ok36:
  %v37 = icmp eq ptr %v33, null ; op 613
  %v38 = select i1 %v37, i32 18, i32 0 ; op 504
  %v39 = getelementptr i64, ptr %rodata, i64 4 ; op 616
  %v40 = load ptr, ptr %v39 ; op 616
  %v41 = icmp ne i32 %v38, 0 ; op 618
  br i1 %v41, label %then42, label %else43 ; op 618
then42:
  %v44 = sext i32 %v38 to i64 ; op 618
  call void @vm.fail(ptr %context, i64 %v44, ptr %v40) ; op 618
  br label %exit1 ; op 618
else43:
  %v45 = call ptr @vm.retain(ptr %v33) ; op 619
  call void @vm.move(ptr %globals, ptr %v45) ; op 619
  %v46 = load ptr, ptr %globals ; op 624
  %v47 = call ptr @vm.retain(ptr %v46) ; op 624
  %v48 = getelementptr i64, ptr %slots, i64 1 ; op 624
  call void @vm.move(ptr %v48, ptr %v47) ; op 624
  %v49 = load ptr, ptr %rodata ; op 626
  %v50 = getelementptr i64, ptr %rodata, i64 1 ; op 628
  %v51 = load ptr, ptr %v50 ; op 628
  %v52 = call i64 @hal.device.query.i64(ptr %context, ptr %v47, ptr %v49, ptr %v51) ; op 630
  %v53 = load i64, ptr %context ; op 630
  %v54 = icmp ne i64 %v53, 0 ; op 630
  br i1 %v54, label %exit1, label %ok55 ; op 630
ok55:
  %v56 = icmp ne i64 %v52, -9223372036854775808 ; op 634
  %v57 = trunc i64 %v52 to i1 ; op 638
  %v58 = select i1 %v56, i1 %v57, i1 0 ; op 640
  %v59 = getelementptr i64, ptr %globals, i64 1 ; op 642
  store i1 %v56, ptr %v59 ; op 642
  %v60 = getelementptr i64, ptr %globals, i64 2 ; op 643
  store i1 %v58, ptr %v60 ; op 643
  %v61 = load ptr, ptr %globals ; op 647
  %v62 = call ptr @vm.retain(ptr %v61) ; op 647
  %v63 = getelementptr i64, ptr %slots, i64 2 ; op 647
  call void @vm.move(ptr %v63, ptr %v62) ; op 647
  %v64 = getelementptr i64, ptr %globals, i64 2 ; op 651
  %v65 = load i1, ptr %v64 ; op 651
  %v66 = select i1 %v65, i64 0, i64 -1 ; op 416
  %v67 = icmp eq i64 %v66, 0 ; op 529
  br i1 %v67, label %then68, label %else69 ; op 533
then68:
  br label %block16 ; op 533
else69:
  br label %block15 ; op 533
block15:
  %v70 = getelementptr i64, ptr %rodata, i64 6 ; op 660
  %v71 = load ptr, ptr %v70 ; op 660
  %v72 = icmp ne i32 14, 0 ; op 662
  br i1 %v72, label %then73, label %else74 ; op 662
then73:
  %v75 = sext i32 14 to i64 ; op 662
  call void @vm.fail(ptr %context, i64 %v75, ptr %v71) ; op 662
  br label %exit1 ; op 662
else74:
  br label %block18 ; op 534
block16:
  %v76 = getelementptr i64, ptr %rodata, i64 5 ; op 654
  %v77 = load ptr, ptr %v76 ; op 654
  %v78 = call ptr @hal.executable.create(ptr %context, ptr %v62, ptr %v77) ; op 657
  %v79 = getelementptr i64, ptr %slots, i64 3 ; op 657
  call void @vm.move(ptr %v79, ptr %v78) ; op 657
  %v80 = load i64, ptr %context ; op 657
  %v81 = icmp ne i64 %v80, 0 ; op 657
  br i1 %v81, label %exit1, label %ok82 ; op 657
ok82:
  br label %block18 ; op 531
block18:
  %v17 = phi ptr [null, %else74], [%v78, %ok82]
  %v83 = call ptr @vm.retain(ptr %v17)
  %v84 = getelementptr i64, ptr %slots, i64 4
  call void @vm.move(ptr %v84, ptr %v83)
  %v85 = getelementptr i64, ptr %globals, i64 3 ; op 665
  %v86 = call ptr @vm.retain(ptr %v17) ; op 665
  call void @vm.move(ptr %v85, ptr %v86) ; op 665
  br label %exit1 ; op 748
block22:
  %v19 = phi i64 [%v8, %then31]
  %v20 = phi i64 [%v9, %then31]
  %v21 = phi i64 [%v10, %then31]
  %v87 = call ptr @hal.devices.get(ptr %context, i64 %v19) ; op 570
  %v88 = getelementptr i64, ptr %slots, i64 5 ; op 570
  call void @vm.move(ptr %v88, ptr %v87) ; op 570
  %v89 = load i64, ptr %context ; op 570
  %v90 = icmp ne i64 %v89, 0 ; op 570
  br i1 %v90, label %exit1, label %ok91 ; op 570
ok91:
  %v92 = load ptr, ptr %rodata ; op 574
  %v93 = getelementptr i64, ptr %rodata, i64 1 ; op 577
  %v94 = load ptr, ptr %v93 ; op 577
  %v95 = call i64 @hal.device.query.i64(ptr %context, ptr %v87, ptr %v92, ptr %v94) ; op 579
  %v96 = load i64, ptr %context ; op 579
  %v97 = icmp ne i64 %v96, 0 ; op 579
  br i1 %v97, label %exit1, label %ok98 ; op 579
ok98:
  %v99 = icmp ne i64 %v95, -9223372036854775808 ; op 583
  %v100 = trunc i64 %v95 to i1 ; op 587
  %v101 = select i1 %v99, i1 %v100, i1 0 ; op 589
  %v102 = getelementptr i64, ptr %rodata, i64 2 ; op 592
  %v103 = load ptr, ptr %v102 ; op 592
  %v104 = getelementptr i64, ptr %rodata, i64 3 ; op 595
  %v105 = load ptr, ptr %v104 ; op 595
  %v106 = call i64 @hal.device.query.i64(ptr %context, ptr %v87, ptr %v103, ptr %v105) ; op 597
  %v107 = load i64, ptr %context ; op 597
  %v108 = icmp ne i64 %v107, 0 ; op 597
  br i1 %v108, label %exit1, label %ok109 ; op 597
ok109:
  %v110 = icmp ne i64 %v106, -9223372036854775808 ; op 601
  %v111 = trunc i64 %v106 to i1 ; op 605
  %v112 = select i1 %v110, i1 %v111, i1 0 ; op 607
  %v113 = and i1 %v112, %v101 ; op 476
  %v114 = icmp eq i64 %v20, 0 ; op 478
  %v115 = select i1 %v113, i64 1, i64 0 ; op 480
  %v116 = add i64 %v20, %v115 ; op 482
  %v117 = and i1 %v113, %v114 ; op 484
  %v118 = select i1 %v117, i64 %v19, i64 %v21 ; op 486
  %v119 = add i64 %v8, 1 ; op 522
  br label %block11 ; op 524
exit1:
  call void @vm.leave(ptr %slots, i64 %slot_count)
  ret void
}

declare void @vm.enter(ptr, ptr, i64)
declare i64 @hal.buffer_view.dim(ptr, ptr, i64)
declare ptr @hal.buffer_view.buffer(ptr, ptr)
declare void @vm.move(ptr, ptr)
declare void @vm.fail(ptr, i64, ptr)
declare ptr @vm.retain(ptr)
declare ptr @hal.device.allocator(ptr, ptr)
declare ptr @hal.allocator.allocate(ptr, ptr, i64)
declare ptr @hal.command_buffer.create(ptr, ptr)
declare void @hal.command_buffer.dispatch(ptr, ptr, ptr, i64, i64, i64, i64, i64, ptr, i64, ptr)
declare ptr @hal.fence.create(ptr, ptr)
declare void @hal.device.queue.execute(ptr, ptr, ptr, ptr, ptr)
declare void @hal.fence.await(ptr, i64, ptr)
declare ptr @hal.buffer_view.create(ptr, ptr, i64, i64, i64, i64, ptr)
declare void @vm.leave(ptr, i64)
declare i64 @hal.devices.count(ptr)
declare void @vm.poll(ptr)
declare ptr @hal.devices.get(ptr, i64)
declare i64 @hal.device.query.i64(ptr, ptr, ptr, ptr)
declare ptr @hal.executable.create(ptr, ptr, ptr)
