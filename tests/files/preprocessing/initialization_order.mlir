// V3: a cycle is reported at the first load that cannot be served.
// error: initializers depend on each other in a cycle
// error: %b = util.global.load @b
// error: @a needs @b, which needs @c, which needs @a
util.global private @a : i32
util.global private @b : i32
util.global private @c : i32
util.initializer {
  %b = util.global.load @b : i32
  util.global.store %b, @a : i32
  util.return
}
util.initializer {
  %c = util.global.load @c : i32
  util.global.store %c, @b : i32
  util.return
}
util.initializer {
  %a = util.global.load @a : i32
  util.global.store %a, @c : i32
  util.return
}

// -----

// passes: iree-util-verify-initialization-order
// error: @a needs @a
util.global private @a : i32
util.initializer {
  %a = util.global.load @a : i32
  util.global.store %a, @a : i32
  util.return
}

// -----

// passes: iree-util-verify-initialization-order
// error: @a is read before it is initialised
util.global private @a : i32
util.global private @b : i32
util.initializer {
  %a = util.global.load @a : i32
  util.global.store %a, @b : i32
  util.return
}
util.initializer {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  util.return
}

// -----

// passes: iree-util-verify-initialization-order
// error: an initializer uses @a, which is declared after it
// error: func.call @set()
util.initializer {
  func.call @set() : () -> ()
  util.return
}
util.global private @a : i32
func.func private @set() {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  return
}

// -----

// passes: iree-util-verify-initialization-order
// error: @a is initialised twice
// error: it has an initial value already
util.global private @a = 2 : i32
util.initializer {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  util.return
}

// -----

// passes: iree-util-verify-initialization-order
// error: @a is initialised twice
util.global private @a : i32
util.initializer {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  util.return
}
util.initializer {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  util.return
}

// -----

// passes: iree-util-verify-initialization-order
// error: @a is initialised twice
util.global private @a : i32
util.initializer {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  func.call @set() : () -> ()
  util.return
}
func.func private @set() {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  return
}

// -----

// passes: iree-util-verify-initialization-order
// error: a call of @main may reach this store
util.global private @a : i32
func.func private @set() {
  %one = arith.constant 1 : i32
  util.global.store %one, @a : i32
  return
}
func.func @main() {
  call @set() : () -> ()
  return
}
