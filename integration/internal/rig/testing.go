package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
)

// T is the part of testing.TB that the rig uses. A *rapid.T has it too.
type T interface {
	Helper()
	Name() string
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Must fails the test if err is not nil, as in rig.Must(t, server.Restart()).
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits until condition returns true or nil, and fails the test if Patience runs out or
// the condition returns an error made by GiveUp.
func Eventually[C func() bool | func() error](t T, what string, condition C) {
	t.Helper()
	if err := Await(context.Background(), asCheck(condition)); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func asCheck[C func() bool | func() error](condition C) func() error {
	holds, ok := any(condition).(func() bool)
	if !ok {
		return any(condition).(func() error)
	}
	return func() error {
		if !holds() {
			return errors.New("it has not happened")
		}
		return nil
	}
}

var (
	nameCount   atomic.Int64
	notNamePart = regexp.MustCompile(`[^a-z0-9]+`)
)

// UniqueName returns a name that recalls the test, is new in this process and needs no quoting as
// a database, table or topic.
func UniqueName(t T) string {
	name := notNamePart.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "_")
	return strings.TrimRight(fmt.Sprintf("t%d_%.24s", nameCount.Add(1), name), "_")
}

// mustStart is Must, except that outside CI a missing server only skips the test.
func mustStart(t T, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*MissingError](err); ok && !inCI() {
		reportLeftOut(t, fmt.Sprintf("the tests on %s: %s", missing.Server, missing.Advice))
		t.Skipf("%v", err)
	}
	Must(t, err)
}

// reportLeftOut adds a line to the list that `make test` prints at its end.
func reportLeftOut(t T, line string) {
	t.Helper()
	path := os.Getenv("REPLICANT_TEST_LEFT_OUT")
	if path == "" {
		return
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	Must(t, err)
	_, err = fmt.Fprintln(f, line)
	Must(t, errors.Join(err, f.Close()))
}
