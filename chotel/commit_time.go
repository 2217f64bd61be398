package chotel

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// commitTimeGauge exports the time of each open stream's last commit. The value of a closed stream would look like a stall.
type commitTimeGauge struct {
	meter      metric.Meter
	instrument metric.Float64ObservableGauge
	unixMillis sync.Map // *atomic.Int64, by the stream's lifetime
}

func newCommitTimeGauge(meter metric.Meter) *commitTimeGauge {
	instrument, err := meter.Float64ObservableGauge("chsink.stream.last_commit.time", metric.WithUnit("s"),
		metric.WithDescription("Unix time of an open stream's last successful commit in this process."))
	return &commitTimeGauge{meter: meter, instrument: instrumentOrFallback[metric.Float64ObservableGauge](instrument, err, noop.Float64ObservableGauge{})}
}

// recordCommit sets the value of the stream whose lifetime ends when it is closed.
func (g *commitTimeGauge) recordCommit(lifetime context.Context, labels metric.ObserveOption) {
	entry, isRegistered := g.unixMillis.LoadOrStore(lifetime, new(atomic.Int64))
	unixMillis, _ := entry.(*atomic.Int64)
	if unixMillis.Store(time.Now().UnixMilli()); isRegistered {
		return
	}
	registration, err := g.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if lifetime.Err() == nil { // the callback is unregistered asynchronously
			o.ObserveFloat64(g.instrument, float64(unixMillis.Load())/1e3, labels)
		}
		return nil
	}, g.instrument)
	if err != nil {
		otel.Handle(err)
	}
	context.AfterFunc(lifetime, func() {
		if g.unixMillis.Delete(lifetime); registration != nil {
			_ = registration.Unregister()
		}
	})
}
