package mode

import "github.com/chsink/chsink/internal/schema"

// Callers find these interfaces by type assertion, so a mismatched method would otherwise compile.
var (
	_ PredicateDeleter = Delete{}
	_ Prescanner       = Snapshot{}
	_ RowChecker       = Snapshot{}
	_ schema.Flattener = Merge{}
	_ schema.Flattener = Snapshot{}
)
