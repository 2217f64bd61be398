package catalog

import (
	"fmt"
	"strings"

	"github.com/chsink/chsink/internal/sqltext"
)

// BlockField is the 1-based index of a block number among the fields of a part's name.
type BlockField int

// The first and the last block number of a part.
const (
	FirstBlockField BlockField = 2
	LastBlockField  BlockField = 3
)

// FormatPartitionPredicate returns the predicate for the rows of the partitions ids.
func FormatPartitionPredicate(ids []string) string {
	if len(ids) == 0 {
		return "0"
	}
	return "_partition_id IN (" + sqltext.QuoteLiterals(ids) + ")"
}

// FormatNewPartPredicate returns the predicate for the rows of the partitions ids whose part has a block number newer than the
// snapshot in field, or that match one of alternatives.
func (c PartsSnapshot) FormatNewPartPredicate(field BlockField, ids []string, alternatives ...string) string {
	for _, id := range ids {
		alternatives = append(alternatives, fmt.Sprintf("_partition_id = %s AND toInt64(splitByChar('_', _part)[%d]) > %d", sqltext.QuoteLiteral(id), field, c.GetVersion(id)))
	}
	return "(" + strings.Join(alternatives, " OR ") + ")"
}
