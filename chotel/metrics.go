package chotel

import (
	"cmp"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
)

// durationBuckets are the boundaries in seconds from the database semantic conventions, extended for rewrites and retried inserts.
var durationBuckets = metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 30, 60, 300, 1800)

type metrics struct {
	operationDuration, commitDuration metric.Float64Histogram
	insertRows, insertSize            metric.Int64Counter
	retries, rejectedRows             metric.Int64Counter
	commits, commitRows               metric.Int64Counter
	lastCommitTime                    *commitTimeGauge
}

func newMetrics(meter metric.Meter) metrics {
	newCounter := func(name, unit, description string) metric.Int64Counter {
		instrument, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		return instrumentOrFallback[metric.Int64Counter](instrument, err, noop.Int64Counter{})
	}
	newHistogram := func(name, description string) metric.Float64Histogram {
		instrument, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), durationBuckets)
		return instrumentOrFallback[metric.Float64Histogram](instrument, err, noop.Float64Histogram{})
	}
	return metrics{
		operationDuration: newHistogram("db.client.operation.duration", "Duration of database client operations."),
		insertRows:        newCounter("chsink.insert.rows", "{row}", "Rows of the blocks that were stored or, with error.type, that failed."),
		insertSize:        newCounter("chsink.insert.size", "By", "Size of the inserted blocks before compression."),
		retries:           newCounter("chsink.retries", "{retry}", "Failed attempts that were retried."),
		rejectedRows:      newCounter("chsink.rejected.rows", "{row}", "Rows passed to OnReject."),
		commits:           newCounter("chsink.commits", "{commit}", "Commits that succeeded or, with error.type, failed."),
		commitDuration:    newHistogram("chsink.commit.duration", "Duration of commits."),
		commitRows:        newCounter("chsink.commit.rows", "{row}", "Rows of the runs that were committed."),
		lastCommitTime:    newCommitTimeGauge(meter),
	}
}

// instrumentOrFallback returns instrument, or fallback if instrument is nil. It passes err to otel.Handle instead of failing the sink.
func instrumentOrFallback[Instrument comparable](instrument Instrument, err error, fallback Instrument) Instrument {
	if err != nil {
		otel.Handle(err)
	}
	return cmp.Or(instrument, fallback)
}
