/* Gathers the code of an agent that is linked into a program. See is_agent_code. */
SECTIONS { hpcimb_code : { *(.text .text.*) } }
