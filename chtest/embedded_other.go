//go:build !linux && !darwin

package chtest

import (
	"context"
	"fmt"
	"runtime"
)

func startEmbedded(context.Context, Config) (*Server, error) {
	return nil, fmt.Errorf("%w: the engine library does not exist for %s", errUnavailable, runtime.GOOS)
}
