package chtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/chsink/chsink/internal/chdb"
)

const startTimeout = 2 * time.Minute

// errUnavailable means that the next backend is tried. Any other error is fatal, so that a misconfiguration cannot silently select another server.
var errUnavailable = chdb.ErrUnavailable

type backend struct {
	name  string
	hint  string
	start func(context.Context, Config) (*Server, error)
}

var (
	dsnBackend      = backend{"dsn", "set CHTEST_DSN to a running server", connectDSN}
	embeddedBackend = backend{"embedded", "install Node.js for its npm, or set CHDB_LIB_PATH to a copy of libchdb", startEmbedded}
	dockerBackend   = backend{"docker", "install and start Docker", startDocker}
)

// startFirstAvailable starts the first available backend, or the backend that CHTEST_BACKEND names.
func startFirstAvailable(ctx context.Context, config Config, backends ...backend) (*Server, error) {
	config.TimeZone = cmp.Or(config.TimeZone, "UTC")
	if config.Log == nil {
		config.Log = os.Stderr
	}
	if forced := os.Getenv("CHTEST_BACKEND"); forced != "" {
		i := slices.IndexFunc(backends, func(b backend) bool { return b.name == forced })
		switch {
		case i >= 0:
			backends = backends[i : i+1]
		case forced == dsnBackend.name:
			return nil, errors.New("chtest: CHTEST_BACKEND=dsn cannot provide a private server: unset it, or use embedded or docker")
		case forced == dockerBackend.name:
			return nil, errors.New("chtest: CHTEST_BACKEND=docker cannot provide a cluster: unset it, or use embedded")
		default:
			return nil, fmt.Errorf("chtest: unknown CHTEST_BACKEND %q: use dsn, embedded or docker", forced)
		}
	}
	problems := []error{errors.New("chtest: found no ClickHouse to run; do one of these:")} //nolint:staticcheck // the heading of a list
	for _, b := range backends {
		server, err := b.start(ctx, config)
		if err == nil {
			return server, nil
		}
		if err := cmp.Or(ctx.Err(), err); !errors.Is(err, errUnavailable) {
			return nil, fmt.Errorf("chtest: %s: %w", b.name, err)
		}
		problems = append(problems, fmt.Errorf("  - %s (%s is %w)", b.hint, b.name, err))
	}
	return nil, errors.Join(problems...)
}
