package rules

// For the tests that stand outside the package because they use the merge, which imports it.
var (
	Classified   = classified
	WrittenStack = writtenStack
)
