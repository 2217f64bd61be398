// Package convert encodes Arrow record batches as the columns of a ClickHouse Native block. It uses no network.
//
// [NewEncoder] builds a tree of nodes for each pair of field and column type. [Encoder.Encode] runs the trees over a range of rows and
// returns a [Chunk]. A [Block] joins chunks and writes them.
//
// # Streams
//
// A Native column is a state prefix followed by a depth-first list of streams: null map, offsets, data. The column type alone determines
// the layout (layout.go), so chunks of different Arrow types are concatenated stream by stream. Only a Dynamic takes its types from the
// field; see [Block.AcceptsEncoder]. Array offsets start at zero in each chunk, and [Block.AddChunk] rebases them. LowCardinality data is one
// stream of self-contained segments; a chunk without values contributes no segment.
//
// # Nodes
//
// A node (node.go) is immutable. One call encodes a selection of one arrow.ArrayData, and appends and ends every stream of the node's type
// exactly once and in order, even if the selection is empty or has invalid values.
//
//   - A selection is a range or a list of row indices, with a null mask. The bytes and the index of a null row are undefined; the row is
//     written as NULL or as the type's zero value.
//   - A node for an encoding (dictionary, run ends) or a container derives a selection for the child array and calls the child's node.
//   - nullableNode adds the array's validity bitmap to the mask, writes the null map, and reports forbidden NULLs. Leaves never read validity.
//   - containerNode does the same for a list or a struct. It allows NULL in the children of a null row, so that a NULL is reported or
//     counted once, at the outermost level.
//   - planner.planLeaf selects a leaf by the column's kind. convertingLeaf converts any pair value by value, through a number or a dateTime;
//     only that leaf explains an invalid value or applies the [Policy]. A common pair first tries a kernel: one loop over contiguous values
//     that only detects inexact conversions.
//   - A leaf cannot write NULL. It records empty text, or a value to be stored as NULL, as a rowError that nullableNode converts.
//   - An invalid value is recorded in encodeJob.rowErrors by its position in the selection, and encoding continues. A node that passes its
//     child another selection translates the positions of the child's errors. A returned error means that the array is malformed.
//
// Checks across several columns of a row (row_checks.go) run after the nodes. The host's byte order must be little-endian.
package convert
