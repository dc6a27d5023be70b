// Package fault sorts errors by what should happen next. An error that is not
// marked stops the stream, so that nothing unknown is retried forever.
package fault

import "errors"

// The kinds of error. errors.Is finds one in each error that the function of the same name has marked.
var (
	ErrTransient = errors.New("the error may go away by itself")
	ErrUsage     = errors.New("the options are wrong")
	ErrRetired   = errors.New("the stream is retired")

	errBusy     = errors.New("the server is not ready yet")
	errExpected = errors.New("the work was asked to start over")
)

// marked gives an error a kind, and leaves its message alone.
type marked struct {
	error
	kind error
}

func (e marked) Unwrap() error        { return e.error }
func (e marked) Is(target error) bool { return target == e.kind }

func mark(err, kind error) error {
	if err == nil {
		return nil
	}
	return marked{err, kind}
}

// Transient marks an error that may go away by itself, such as a lost
// connection or a commit of unknown outcome. It returns nil for nil.
func Transient(err error) error { return mark(err, ErrTransient) }

// IsTransient reports whether resuming from the checkpoint is worth trying.
func IsTransient(err error) bool { return errors.Is(err, ErrTransient) }

// Busy marks a transient error of a server that was reached and is not ready yet, as during an election.
// The address is right then, so a start waits longer. It returns any other error as it is.
func Busy(err error) error {
	if !IsTransient(err) {
		return err
	}
	return mark(err, errBusy)
}

// IsBusy reports whether Busy has marked err.
func IsBusy(err error) bool { return errors.Is(err, errBusy) }

// Expected marks a transient error that is no failure: the work was asked to start over, as a stream is by a cutover.
func Expected(err error) error { return mark(Transient(err), errExpected) }

// IsExpected reports whether Expected has marked err.
func IsExpected(err error) bool { return errors.Is(err, errExpected) }

// Usage marks an error in the command line or the settings. It returns nil for nil.
func Usage(err error) error { return mark(err, ErrUsage) }

// IsUsage reports whether the command line or the settings are at fault.
func IsUsage(err error) bool { return errors.Is(err, ErrUsage) }

// Retired marks the refusal of a stream that cutover has ended. No change to the servers lets it run again.
func Retired(err error) error { return mark(err, ErrRetired) }

// IsRetired reports whether a stream has ended for good.
func IsRetired(err error) bool { return errors.Is(err, ErrRetired) }
