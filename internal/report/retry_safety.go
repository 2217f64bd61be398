package report

import "errors"

// RetrySafety is attached to an error, and records whether the failed run can be retried without storing a row twice.
type RetrySafety struct {
	safeAtError bool
	isSafeNow   func() bool // the run may have stored rows after the error
}

// NewRetrySafety calls isRetryable now, and again on each call of IsSafeToRetry.
func NewRetrySafety(isRetryable func() bool) RetrySafety {
	return RetrySafety{safeAtError: isRetryable(), isSafeNow: isRetryable}
}

func (s RetrySafety) isSafe() bool { return s.safeAtError && s.isSafeNow() }

func (s RetrySafety) Wrap(err error) error { return &retrySafetyError{RetrySafety: s, error: err} }

type retrySafetyError struct {
	RetrySafety
	error
}

func (e *retrySafetyError) Unwrap() error { return e.error }

// Error also redacts the sink's own messages, which can quote a URL from a caller's SQL or from a table's definition.
func (e *retrySafetyError) Error() string { return redactURLPasswords(e.error.Error()) }

// IsSafeToRetry reports whether err has at least one RetrySafety, and every RetrySafety in err is safe.
func IsSafeToRetry(err error) bool {
	safeties := FindAll[interface {
		error
		isSafe() bool
	}](err)
	for _, s := range safeties {
		if !s.isSafe() {
			return false
		}
	}
	return len(safeties) > 0 && !errors.Is(err, ErrOutcomeUnknown) && !errors.Is(err, ErrPublishedWithConflict)
}

// FindAll is errors.AsType for every match in the tree of err, in order. It does not search inside a match.
func FindAll[E error](err error) (found []E) {
	switch e := err.(type) { //nolint:errorlint // it walks the tree itself
	case E:
		return []E{e}
	case interface{ Unwrap() error }:
		return FindAll[E](e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range e.Unwrap() {
			found = append(found, FindAll[E](cause)...)
		}
	}
	return found
}
