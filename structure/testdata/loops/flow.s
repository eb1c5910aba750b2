# Flows of control that compilers do not make on demand. Tests know the labels.
	.macro	begin name
	.type	\name, @function
\name:	.cfi_startproc
	.endm
	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	.text
	begin	split.cold
cold_part:
	inc	%esi
	jmp	.Lrejoin
	end	split.cold

	begin	split
hot_part:
	test	%edi, %edi
	js	cold_part
.Lrejoin:
	dec	%edi
	jnz	hot_part
	ret
	end	split

	begin	irreducible
	test	%edi, %edi
	js	two_entries_second
two_entries_first:
	inc	%esi
two_entries_inner:
	dec	%edx
	jnz	two_entries_inner
two_entries_second:
	dec	%edi
	jnz	two_entries_first
two_entries_after:
	ret
	end	irreducible

	.globl	give_up
	begin	give_up
	call	abort@PLT
	end	give_up

	begin	fatal_calls
1:	test	%edi, %edi
	js	2f
	call	abort@PLT
after_import:
	jmp	1b
2:	call	give_up@PLT
after_own:
	jmp	2b
3:	call	split
after_returning:
	jmp	3b
	end	fatal_calls

	begin	hoisted_table
	lea	.Ltable(%rip), %rbx
1:	cmp	$1, %edi
	ja	case_leaving
	movslq	(%rbx,%rdi,4), %rax
	add	%rbx, %rax
	notrack jmp *%rax
case_in_loop:
	dec	%edi
	jmp	1b
case_leaving:
	ret
	end	hoisted_table

	begin	unknown_table
1:	jmp	*(%rsi,%rdi,8)
	nop
unknown_case:
	dec	%edi
	jmp	1b
	end	unknown_table

	.section .rodata
.Ltable:
	.long	case_in_loop - .Ltable, case_leaving - .Ltable
	.section .note.GNU-stack, "", @progbits
