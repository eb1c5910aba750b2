// What cannot be written in portable C.
#include "arch/x86_64/arch.h"

#include <cpuid.h>
#include <errno.h>
#include <ucontext.h>

#define BEGIN(name) ".text; .globl " #name "; .hidden " #name "; .type " #name ", @function; " #name ": .cfi_startproc;"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name ";"
#define ENTER "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp;"
#define LEAVE "leave; .cfi_def_cfa %rsp, 8; ret;"

// Without unwind data and in just this encoding, so that debuggers recognise the signal frame.
__asm__(".text; nop; .globl return_from_signal; .hidden return_from_signal;"
        "return_from_signal: movq $15, %rax; syscall");

__asm__(BEGIN(call_on_stack) ENTER "mov %rcx, %rsp; call *%rdx;" LEAVE END(call_on_stack));

__asm__(BEGIN(call_with_words) ENTER
        "mov %rdi, %r11; mov %rsi, %r10;"
        "cmp $6, %rdx; jbe 2f;"
        "test $1, %dl; jz 1f; push %rax;" // the stack stays 16-byte aligned
        "1: push -8(%r10, %rdx, 8); dec %rdx; cmp $6, %rdx; ja 1b;"
        "2: mov (%r10), %rdi; mov 8(%r10), %rsi; mov 16(%r10), %rdx;"
        "mov 24(%r10), %rcx; mov 32(%r10), %r8; mov 40(%r10), %r9;"
        "xor %eax, %eax; call *%r11;" LEAVE END(call_with_words));

__asm__(BEGIN(clone_raw)
        "mov %rcx, %r9; mov %rdx, %r10; xor %r8d, %r8d; mov $56, %eax; syscall;"
        "test %eax, %eax; jz 1f; ret;"
        "1: .cfi_undefined %rip; xor %ebp, %ebp; call *%r9;"
        "xor %edi, %edi; mov $60, %eax; syscall;" END(clone_raw));

__asm__(BEGIN(signal_frame_enter) "lea -8(%rdx), %rsp; xor %eax, %eax; jmp *%r9;" END(signal_frame_enter));

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

// Each is "mov $number, %r11d" and a jump that the assembler may not shorten.
__asm__(BEGIN(thunk_entries) ".set .Lnumber, 0\n.rept " NUMBER(MAX_THUNKS) "\n"
        "mov $.Lnumber, %r11d; .byte 0xe9; .long .Lthunk_jump - . - 4; .set .Lnumber, .Lnumber + 1\n.endr\n"
        ".Lthunk_jump: imul $" NUMBER(THUNK_DATA_SIZE) ", %r11d, %r11d; lea thunks(%rip), %r10; add %r10, %r11;"
        "movq %r11, %xmm0; jmp *(%r11);" END(thunk_entries));

__asm__(BEGIN(plt_pass_index) "mov 8(%r11), %r10; mov 24(%r11), %r11; jmp *%r10;" END(plt_pass_index));

static const uint8_t *after_endbr(const uint8_t *code) {
  return *(const loose32 *)code == 0xfa1e0ff3 ? code + 4 : code;
}

bool plt_pushes_index(const uint8_t *code) { return after_endbr(code)[0] == 0x68; }
// push %r11
bool plt_takes_index(const uint8_t *code) { return after_endbr(code)[0] == 0x41 && after_endbr(code)[1] == 0x53; }

bool signal_ended_call(const void *ucontext) {
  const greg_t *registers = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
  return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

void signal_frame_relocate(void *ucontext, intptr_t distance) {
  mcontext_t *machine = &((ucontext_t *)ucontext)->uc_mcontext;
  if (machine->fpregs) machine->fpregs = (fpregset_t)((char *)machine->fpregs + distance);
}

uintptr_t stack_pointer_of_signal(const void *ucontext) {
  return (uintptr_t)((const ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RSP];
}

void registers_of_signal(struct registers *r, const void *ucontext) {
  static const uint8_t slot[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  const ucontext_t *context = ucontext;
  for (int i = 0; i < REGISTERS; i++) r->value[i] = (uintptr_t)context->uc_mcontext.gregs[slot[i]];
  r->known = (1u << REGISTERS) - 1;
}

// Only the observer computes checksums, so the remembered answer needs no lock.
static bool has_crc_instruction(void) {
  static int answer;
  unsigned a, b, c, d;
  if (!answer) answer = __get_cpuid(1, &a, &b, &c, &d) && c & bit_SSE4_2 ? 1 : -1;
  return answer > 0;
}

uint32_t crc32c(uint32_t crc, const void *data, size_t size) {
  const uint8_t *p = data;
  uint64_t sum = (uint32_t)~crc;
  if (has_crc_instruction())
    for (; size >= WORD; p += WORD, size -= WORD) __asm__("crc32q %1, %0" : "+r"(sum) : "rm"(*(const loose64 *)p));
  for (; size; p++, size--) {
    sum ^= *p;
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0x82f63b78 : 0);
  }
  return ~(uint32_t)sum;
}
