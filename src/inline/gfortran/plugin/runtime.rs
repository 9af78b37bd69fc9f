//! What `std` would give. That would bring `libgcc_s` into every process of the compile, ahead of their own.

use core::alloc::{GlobalAlloc, Layout};

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    fn aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    fn free(storage: *mut u8);
    safe fn abort() -> !;
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: the C library keeps the same contract.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { aligned_alloc(layout.align(), layout.pad_to_align().size()) }
    }

    unsafe fn dealloc(&self, storage: *mut u8, _: Layout) {
        unsafe { free(storage) }
    }
}

/// GCC reports the signal as an internal error, and linklens then compiles as usual.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}

// `alloc` is built for unwinding, and names these. They are never called, and must not hide the process's own.
core::arch::global_asm!(
    ".globl _Unwind_Resume, rust_eh_personality",
    ".hidden _Unwind_Resume, rust_eh_personality",
    "_Unwind_Resume: rust_eh_personality: ud2",
);
