/* For an agent that is linked into a program: gathers its code (see is_agent_code), and bounds the list of its
   features. */
SECTIONS {
  hpcimb_code : { *(.text .text.*) }
  .data.hpcimb_features : {
    __start_hpcimb_features = .;
    KEEP(*(hpcimb_features))
    __stop_hpcimb_features = .;
  }
}
