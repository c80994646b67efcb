; Frozen: what format version 1 holds, before LLVM turns it into an object file. Never regenerate it.
define void @function0.main(ptr %context, ptr %arguments, ptr %results) nounwind {
entry0:
  %slots = alloca [9 x ptr]
  %slot_count = add i64 0, 9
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
  %v9 = getelementptr i64, ptr %globals, i64 4 ; op 541
  %v10 = load ptr, ptr %v9 ; op 541
  %v11 = call ptr @vm.retain(ptr %v10) ; op 541
  call void @vm.move(ptr %slots, ptr %v11) ; op 541
  %v12 = call ptr @hal.buffer_view.buffer(ptr %context, ptr %v8) ; op 544
  %v13 = getelementptr i64, ptr %slots, i64 1 ; op 544
  call void @vm.move(ptr %v13, ptr %v12) ; op 544
  %v14 = load i64, ptr %context ; op 544
  %v15 = icmp ne i64 %v14, 0 ; op 544
  br i1 %v15, label %exit1, label %ok16 ; op 544
ok16:
  %v17 = load ptr, ptr %globals ; op 546
  %v18 = call ptr @vm.retain(ptr %v17) ; op 546
  %v19 = getelementptr i64, ptr %slots, i64 2 ; op 546
  call void @vm.move(ptr %v19, ptr %v18) ; op 546
  %v20 = call ptr @hal.device.allocator(ptr %context, ptr %v18) ; op 548
  %v21 = getelementptr i64, ptr %slots, i64 3 ; op 548
  call void @vm.move(ptr %v21, ptr %v20) ; op 548
  %v22 = load i64, ptr %context ; op 548
  %v23 = icmp ne i64 %v22, 0 ; op 548
  br i1 %v23, label %exit1, label %ok24 ; op 548
ok24:
  %v25 = call ptr @hal.allocator.allocate(ptr %context, ptr %v20, i64 16) ; op 551
  %v26 = getelementptr i64, ptr %slots, i64 4 ; op 551
  call void @vm.move(ptr %v26, ptr %v25) ; op 551
  %v27 = load i64, ptr %context ; op 551
  %v28 = icmp ne i64 %v27, 0 ; op 551
  br i1 %v28, label %exit1, label %ok29 ; op 551
ok29:
  %v30 = call ptr @hal.command_buffer.create(ptr %context, ptr %v18) ; op 554
  %v31 = getelementptr i64, ptr %slots, i64 5 ; op 554
  call void @vm.move(ptr %v31, ptr %v30) ; op 554
  %v32 = load i64, ptr %context ; op 554
  %v33 = icmp ne i64 %v32, 0 ; op 554
  br i1 %v33, label %exit1, label %ok34 ; op 554
ok34:
  %v35 = getelementptr i64, ptr %globals, i64 3 ; op 556
  %v36 = load ptr, ptr %v35 ; op 556
  %v37 = call ptr @vm.retain(ptr %v36) ; op 556
  %v38 = getelementptr i64, ptr %slots, i64 6 ; op 556
  call void @vm.move(ptr %v38, ptr %v37) ; op 556
  store ptr %v12, ptr %words ; op 559
  %v39 = getelementptr i64, ptr %words, i64 1 ; op 559
  store i64 0, ptr %v39 ; op 559
  %v40 = getelementptr i64, ptr %words, i64 2 ; op 559
  store i64 16, ptr %v40 ; op 559
  %v41 = getelementptr i64, ptr %words, i64 3 ; op 559
  store ptr %v11, ptr %v41 ; op 559
  %v42 = getelementptr i64, ptr %words, i64 4 ; op 559
  store i64 0, ptr %v42 ; op 559
  %v43 = getelementptr i64, ptr %words, i64 5 ; op 559
  store i64 16, ptr %v43 ; op 559
  %v44 = getelementptr i64, ptr %words, i64 6 ; op 559
  store ptr %v25, ptr %v44 ; op 559
  %v45 = getelementptr i64, ptr %words, i64 7 ; op 559
  store i64 0, ptr %v45 ; op 559
  %v46 = getelementptr i64, ptr %words, i64 8 ; op 559
  store i64 16, ptr %v46 ; op 559
  call void @hal.command_buffer.dispatch(ptr %context, ptr %v30, ptr %v37, i64 0, i64 1, i64 1, i64 1, i64 0, ptr %words, i64 9, ptr %words) ; op 559
  %v47 = load i64, ptr %context ; op 559
  %v48 = icmp ne i64 %v47, 0 ; op 559
  br i1 %v48, label %exit1, label %ok49 ; op 559
ok49:
  %v50 = call ptr @hal.fence.create(ptr %context, ptr %v18) ; op 561
  %v51 = getelementptr i64, ptr %slots, i64 7 ; op 561
  call void @vm.move(ptr %v51, ptr %v50) ; op 561
  %v52 = load i64, ptr %context ; op 561
  %v53 = icmp ne i64 %v52, 0 ; op 561
  br i1 %v53, label %exit1, label %ok54 ; op 561
ok54:
  call void @hal.device.queue.execute(ptr %context, ptr %v18, ptr null, ptr %v50, ptr %v30) ; op 566
  %v55 = load i64, ptr %context ; op 566
  %v56 = icmp ne i64 %v55, 0 ; op 566
  br i1 %v56, label %exit1, label %ok57 ; op 566
ok57:
  store ptr %v50, ptr %words ; op 568
  call void @hal.fence.await(ptr %context, i64 1, ptr %words) ; op 568
  %v58 = load i64, ptr %context ; op 568
  %v59 = icmp ne i64 %v58, 0 ; op 568
  br i1 %v59, label %exit1, label %ok60 ; op 568
ok60:
  %v61 = sext i32 553648160 to i64 ; op 572
  store i64 4, ptr %words ; op 572
  %v62 = call ptr @hal.buffer_view.create(ptr %context, ptr %v25, i64 0, i64 16, i64 %v61, i64 1, ptr %words) ; op 572
  %v63 = getelementptr i64, ptr %slots, i64 8 ; op 572
  call void @vm.move(ptr %v63, ptr %v62) ; op 572
  %v64 = load i64, ptr %context ; op 572
  %v65 = icmp ne i64 %v64, 0 ; op 572
  br i1 %v65, label %exit1, label %ok66 ; op 572
ok66:
  %v67 = call ptr @vm.retain(ptr %v62) ; op 574
  store ptr %v62, ptr %results ; op 574
  br label %exit1 ; op 574
exit1:
  call void @vm.leave(ptr %slots, i64 %slot_count)
  ret void
}

define void @function1.__init(ptr %context, ptr %arguments, ptr %results) nounwind {
entry0:
  %slots = alloca [9 x ptr]
  %slot_count = add i64 0, 9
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
  %v23 = call i64 @hal.devices.count(ptr %context) ; op 425
  %v24 = load i64, ptr %context ; op 425
  %v25 = icmp ne i64 %v24, 0 ; op 425
  br i1 %v25, label %exit1, label %ok26 ; op 425
ok26:
  br label %block11 ; op 376
block11:
  %v8 = phi i64 [0, %ok26], [%v136, %ok126]
  %v9 = phi i64 [0, %ok26], [%v133, %ok126]
  %v10 = phi i64 [-1, %ok26], [%v135, %ok126]
  call void @vm.poll(ptr %context)
  %v27 = load i64, ptr %context
  %v28 = icmp ne i64 %v27, 0
  br i1 %v28, label %exit1, label %ok29
ok29:
  %v30 = icmp slt i64 %v8, %v23 ; op 377
  br i1 %v30, label %then31, label %else32 ; op 379
then31:
  br label %block22 ; op 379
else32:
  br label %block14 ; op 379
block14:
  %v12 = phi i64 [%v9, %else32]
  %v13 = phi i64 [%v10, %else32]
  %v33 = call ptr @hal.devices.get(ptr %context, i64 %v13) ; op 467
  call void @vm.move(ptr %slots, ptr %v33) ; op 467
  %v34 = load i64, ptr %context ; op 467
  %v35 = icmp ne i64 %v34, 0 ; op 467
  br i1 %v35, label %exit1, label %ok36 ; op 467
ok36:
  %v37 = icmp eq ptr %v33, null ; op 471
  %v38 = select i1 %v37, i32 18, i32 0 ; op 362
  %v39 = getelementptr i64, ptr %rodata, i64 4 ; op 474
  %v40 = load ptr, ptr %v39 ; op 474
  %v41 = icmp ne i32 %v38, 0 ; op 476
  br i1 %v41, label %then42, label %else43 ; op 476
then42:
  %v44 = sext i32 %v38 to i64 ; op 476
  call void @vm.fail(ptr %context, i64 %v44, ptr %v40) ; op 476
  br label %exit1 ; op 476
else43:
  %v45 = call ptr @vm.retain(ptr %v33) ; op 477
  call void @vm.move(ptr %globals, ptr %v45) ; op 477
  %v46 = load ptr, ptr %globals ; op 482
  %v47 = call ptr @vm.retain(ptr %v46) ; op 482
  %v48 = getelementptr i64, ptr %slots, i64 1 ; op 482
  call void @vm.move(ptr %v48, ptr %v47) ; op 482
  %v49 = load ptr, ptr %rodata ; op 484
  %v50 = getelementptr i64, ptr %rodata, i64 1 ; op 486
  %v51 = load ptr, ptr %v50 ; op 486
  %v52 = call i64 @hal.device.query.i64(ptr %context, ptr %v47, ptr %v49, ptr %v51) ; op 488
  %v53 = load i64, ptr %context ; op 488
  %v54 = icmp ne i64 %v53, 0 ; op 488
  br i1 %v54, label %exit1, label %ok55 ; op 488
ok55:
  %v56 = icmp ne i64 %v52, -9223372036854775808 ; op 492
  %v57 = trunc i64 %v52 to i1 ; op 496
  %v58 = select i1 %v56, i1 %v57, i1 0 ; op 498
  %v59 = getelementptr i64, ptr %globals, i64 1 ; op 500
  store i1 %v56, ptr %v59 ; op 500
  %v60 = getelementptr i64, ptr %globals, i64 2 ; op 501
  store i1 %v58, ptr %v60 ; op 501
  %v61 = load ptr, ptr %globals ; op 505
  %v62 = call ptr @vm.retain(ptr %v61) ; op 505
  %v63 = getelementptr i64, ptr %slots, i64 2 ; op 505
  call void @vm.move(ptr %v63, ptr %v62) ; op 505
  %v64 = getelementptr i64, ptr %globals, i64 2 ; op 509
  %v65 = load i1, ptr %v64 ; op 509
  %v66 = select i1 %v65, i64 0, i64 -1 ; op 274
  %v67 = icmp eq i64 %v66, 0 ; op 387
  br i1 %v67, label %then68, label %else69 ; op 391
then68:
  br label %block16 ; op 391
else69:
  br label %block15 ; op 391
block15:
  %v70 = getelementptr i64, ptr %rodata, i64 6 ; op 518
  %v71 = load ptr, ptr %v70 ; op 518
  %v72 = icmp ne i32 14, 0 ; op 520
  br i1 %v72, label %then73, label %else74 ; op 520
then73:
  %v75 = sext i32 14 to i64 ; op 520
  call void @vm.fail(ptr %context, i64 %v75, ptr %v71) ; op 520
  br label %exit1 ; op 520
else74:
  br label %block18 ; op 392
block16:
  %v76 = getelementptr i64, ptr %rodata, i64 5 ; op 512
  %v77 = load ptr, ptr %v76 ; op 512
  %v78 = call ptr @hal.executable.create(ptr %context, ptr %v62, ptr %v77) ; op 515
  %v79 = getelementptr i64, ptr %slots, i64 3 ; op 515
  call void @vm.move(ptr %v79, ptr %v78) ; op 515
  %v80 = load i64, ptr %context ; op 515
  %v81 = icmp ne i64 %v80, 0 ; op 515
  br i1 %v81, label %exit1, label %ok82 ; op 515
ok82:
  br label %block18 ; op 389
block18:
  %v17 = phi ptr [null, %else74], [%v78, %ok82]
  %v83 = call ptr @vm.retain(ptr %v17)
  %v84 = getelementptr i64, ptr %slots, i64 4
  call void @vm.move(ptr %v84, ptr %v83)
  %v85 = getelementptr i64, ptr %globals, i64 3 ; op 523
  %v86 = call ptr @vm.retain(ptr %v17) ; op 523
  call void @vm.move(ptr %v85, ptr %v86) ; op 523
  %v87 = getelementptr i64, ptr %rodata, i64 7 ; op 528
  %v88 = load ptr, ptr %v87 ; op 528
  %v89 = load ptr, ptr %globals ; op 530
  %v90 = call ptr @vm.retain(ptr %v89) ; op 530
  %v91 = getelementptr i64, ptr %slots, i64 5 ; op 530
  call void @vm.move(ptr %v91, ptr %v90) ; op 530
  %v92 = call ptr @hal.device.allocator(ptr %context, ptr %v90) ; op 533
  %v93 = getelementptr i64, ptr %slots, i64 6 ; op 533
  call void @vm.move(ptr %v93, ptr %v92) ; op 533
  %v94 = load i64, ptr %context ; op 533
  %v95 = icmp ne i64 %v94, 0 ; op 533
  br i1 %v95, label %exit1, label %ok96 ; op 533
ok96:
  %v97 = call ptr @hal.allocator.import(ptr %context, ptr %v92, ptr %v88, i64 0, i64 16) ; op 536
  %v98 = getelementptr i64, ptr %slots, i64 7 ; op 536
  call void @vm.move(ptr %v98, ptr %v97) ; op 536
  %v99 = load i64, ptr %context ; op 536
  %v100 = icmp ne i64 %v99, 0 ; op 536
  br i1 %v100, label %exit1, label %ok101 ; op 536
ok101:
  %v102 = getelementptr i64, ptr %globals, i64 4 ; op 538
  %v103 = call ptr @vm.retain(ptr %v97) ; op 538
  call void @vm.move(ptr %v102, ptr %v103) ; op 538
  br label %exit1 ; op 590
block22:
  %v19 = phi i64 [%v8, %then31]
  %v20 = phi i64 [%v9, %then31]
  %v21 = phi i64 [%v10, %then31]
  %v104 = call ptr @hal.devices.get(ptr %context, i64 %v19) ; op 428
  %v105 = getelementptr i64, ptr %slots, i64 8 ; op 428
  call void @vm.move(ptr %v105, ptr %v104) ; op 428
  %v106 = load i64, ptr %context ; op 428
  %v107 = icmp ne i64 %v106, 0 ; op 428
  br i1 %v107, label %exit1, label %ok108 ; op 428
ok108:
  %v109 = load ptr, ptr %rodata ; op 432
  %v110 = getelementptr i64, ptr %rodata, i64 1 ; op 435
  %v111 = load ptr, ptr %v110 ; op 435
  %v112 = call i64 @hal.device.query.i64(ptr %context, ptr %v104, ptr %v109, ptr %v111) ; op 437
  %v113 = load i64, ptr %context ; op 437
  %v114 = icmp ne i64 %v113, 0 ; op 437
  br i1 %v114, label %exit1, label %ok115 ; op 437
ok115:
  %v116 = icmp ne i64 %v112, -9223372036854775808 ; op 441
  %v117 = trunc i64 %v112 to i1 ; op 445
  %v118 = select i1 %v116, i1 %v117, i1 0 ; op 447
  %v119 = getelementptr i64, ptr %rodata, i64 2 ; op 450
  %v120 = load ptr, ptr %v119 ; op 450
  %v121 = getelementptr i64, ptr %rodata, i64 3 ; op 453
  %v122 = load ptr, ptr %v121 ; op 453
  %v123 = call i64 @hal.device.query.i64(ptr %context, ptr %v104, ptr %v120, ptr %v122) ; op 455
  %v124 = load i64, ptr %context ; op 455
  %v125 = icmp ne i64 %v124, 0 ; op 455
  br i1 %v125, label %exit1, label %ok126 ; op 455
ok126:
  %v127 = icmp ne i64 %v123, -9223372036854775808 ; op 459
  %v128 = trunc i64 %v123 to i1 ; op 463
  %v129 = select i1 %v127, i1 %v128, i1 0 ; op 465
  %v130 = and i1 %v129, %v118 ; op 334
  %v131 = icmp eq i64 %v20, 0 ; op 336
  %v132 = select i1 %v130, i64 1, i64 0 ; op 338
  %v133 = add i64 %v20, %v132 ; op 340
  %v134 = and i1 %v130, %v131 ; op 342
  %v135 = select i1 %v134, i64 %v19, i64 %v21 ; op 344
  %v136 = add i64 %v8, 1 ; op 380
  br label %block11 ; op 382
exit1:
  call void @vm.leave(ptr %slots, i64 %slot_count)
  ret void
}

declare void @vm.enter(ptr, ptr, i64)
declare ptr @vm.retain(ptr)
declare void @vm.move(ptr, ptr)
declare ptr @hal.buffer_view.buffer(ptr, ptr)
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
declare void @vm.fail(ptr, i64, ptr)
declare i64 @hal.device.query.i64(ptr, ptr, ptr, ptr)
declare ptr @hal.executable.create(ptr, ptr, ptr)
declare ptr @hal.allocator.import(ptr, ptr, ptr, i64, i64)
