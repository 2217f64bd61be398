package report

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// The codes of warnings. The root package documents them.
const (
	WarnClamped             = "clamped"
	WarnNulled              = "nulled"
	WarnRounded             = "rounded"
	WarnNullContainer       = "null_container"
	WarnFieldIgnored        = "field_ignored"
	WarnLayoutDiffers       = "layout_differs"
	WarnDefinitionLost      = "definition_lost"
	WarnPartitionOutsideKey = "partition_outside_key"
	WarnViewBypassed        = "view_bypassed"
	WarnNoDeduplication     = "no_deduplication"
	WarnWholeRewrite        = "whole_rewrite"
	WarnCleanupFailed       = "cleanup_failed"
	WarnHistoryFailed       = "history_failed"
	WarnLeadingZeros        = "leading_zeros"
	WarnDottedKeys          = "dotted_keys"
	WarnDistantDate         = "distant_date"
	WarnLateRowsLost        = "late_rows_lost"
	WarnLateInsert          = "late_insert"
	WarnNotReplicated       = "not_replicated"
	WarnInMemory            = "in_memory"
	WarnRejectedMissing     = "rejected_missing"
	WarnMaybeTwice          = "maybe_twice"
	WarnObservationSkipped  = "observation_skipped"
)

type Warning struct {
	Code    string
	Column  string
	Count   int64
	Message string

	summary string
}

// Public marks an argument of Warnf that holds only constants and the names of database objects.
type Public string

// Warnf returns a warning whose Count is 1. format must be a constant.
func Warnf(code, column, format string, args ...any) Warning {
	publicArgs := make([]any, len(args))
	for i, arg := range args {
		publicArgs[i] = redacted
		switch value := arg.(type) {
		case Public, int, int64:
			publicArgs[i] = value
		case error:
			publicArgs[i] = SummarizeError(value)
		case string:
			if value == column {
				publicArgs[i] = value
			}
		}
	}
	return Warning{Code: code, Column: column, Count: 1, Message: fmt.Sprintf(format, args...), summary: fmt.Sprintf(format, publicArgs...)}
}

// Summary returns the message for logs and the history. Of the arguments of Warnf it shows integers, the column, Public text
// and error summaries. For a warning that Warnf did not create, it returns the code.
func (w Warning) Summary() string { return cmp.Or(w.summary, w.Code) }

// Warnings collects one table's warnings. It is safe for concurrent use.
type Warnings struct {
	mu   sync.Mutex
	list []Warning
}

// AddOnce adds each of warnings unless w has an equal warning.
func (w *Warnings) AddOnce(warnings ...Warning) { w.merge(warnings, false) }

// AddOrIncrement adds each of warnings, or adds its Count to that of an equal warning.
func (w *Warnings) AddOrIncrement(warnings ...Warning) { w.merge(warnings, true) }

func (w *Warnings) merge(warnings []Warning, addCounts bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, warning := range warnings {
		i := slices.IndexFunc(w.list, func(existing Warning) bool {
			return existing.Column == warning.Column && existing.Code == warning.Code && existing.Message == warning.Message
		})
		if i < 0 {
			w.list = append(w.list, warning)
		} else if addCounts {
			w.list[i].Count += warning.Count
		}
	}
}

func (w *Warnings) List() []Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.list)
}
