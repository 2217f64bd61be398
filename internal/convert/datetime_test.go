package convert

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodeYearRangeUsesColumnZone(t *testing.T) {
	// Each case has the last instant before the range, the first and the last instant in the range, and the first instant after the range.
	for column, ends := range map[string][4]string{
		"DateTime64(3, 'UTC')":                {"1899-12-31T23:59:59.999", "1900-01-01T00:00:00", "2299-12-31T23:59:59.999", "2300-01-01T00:00:00"},
		"DateTime64(3, 'Asia/Tokyo')":         {"1899-12-31T14:59:59.999", "1899-12-31T15:00:00", "2299-12-31T14:59:59.999", "2299-12-31T15:00:00"},
		"DateTime64(3)":                       {"1899-12-31T14:59:59.999", "1899-12-31T15:00:00", "2299-12-31T14:59:59.999", "2299-12-31T15:00:00"},
		"DateTime64(6, 'Fixed/UTC-05:00:00')": {"1900-01-01T04:59:59.999", "1900-01-01T05:00:00", "2300-01-01T04:59:59.999", "2300-01-01T05:00:00"},
		"DateTime64(3, 'Mars/Olympus')":       {"1900-01-01T23:59:59.999", "1900-01-02T00:00:00", "2299-12-30T23:59:59.999", "2299-12-31T00:00:00"},
	} {
		b := parseJSONBatch(t, `[{"v":"`+ends[0]+`Z"},{"v":"`+ends[1]+`Z"},{"v":"`+ends[2]+`Z"},{"v":"`+ends[3]+`Z"}]`, newField("v", arrow.FixedWidthTypes.Timestamp_ms))
		e, err := NewEncoder(b.Schema(), Spec{Targets: []Target{newTarget(t, "v", column)}, Policy: Policy{ServerZone: "Asia/Tokyo"}})
		require.NoError(t, err)
		invalid := requireInvalidValues(t, e, b, 0)
		require.Len(t, invalid, 2, column)
		assert.Equal(t, []int{0, 3}, []int{invalid[0].Row, invalid[1].Row}, column)
		assert.ErrorContains(t, invalid[1].Err, "outside the years 1900 to 2299")
	}
}
