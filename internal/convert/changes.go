package convert

// RangePolicy selects how a value outside its column's range is handled.
type RangePolicy uint8

// The range policies. A target with IsIdentity always uses Refuse.
const (
	Refuse RangePolicy = iota
	Clamp              // store the nearest value that the column holds
	Null               // store NULL if the target is nullable
)

// ValueChange is a way in which a stored value differs from the input, or from what a reader would expect.
type ValueChange uint8

// The counted changes. A Policy can forbid the first five.
const (
	Clamped ValueChange = iota
	Nulled
	Rounded
	NullContainer  // a NULL list, map or struct, stored empty or with NULL members
	DottedKeys     // a JSON value with a key that is stored as nested objects
	LeadingZeros   // text whose leading zeros were lost in a numeric column
	UnparsableDate // a Date32 that is stored exactly but that the server cannot parse from text
	changeKindCount
)

type ChangeCount struct {
	Column     string
	Change     ValueChange
	ValueCount int
}

// ChangeCounts returns the change counts of the chunk in column order, or nil.
func (c *Chunk) ChangeCounts() []ChangeCount { return c.changes }

func (j *encodeJob) countChange(change ValueChange, n int) { j.changeCounts[change] += n }

// flushChangeCounts attributes the changes counted since the previous call to column.
func (j *encodeJob) flushChangeCounts(column string) {
	for change, n := range j.changeCounts {
		if n > 0 {
			j.changes = append(j.changes, ChangeCount{Column: column, Change: ValueChange(change), ValueCount: n})
		}
	}
	clear(j.changeCounts[:])
}
