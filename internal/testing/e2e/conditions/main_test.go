// Package conditions_test checks the arguments of Delete against a real server.
package conditions_test

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
