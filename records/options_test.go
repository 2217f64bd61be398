package records

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestApplyOptionsInvalidOption(t *testing.T) {
	_, err := applyOptions([]Option{nil, WithBatchRows(0)})
	require.ErrorContains(t, err, "rows is 0, must be at least 1")
}
