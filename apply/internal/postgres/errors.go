package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func serverError(err error) *pgconn.PgError {
	var server *pgconn.PgError
	errors.As(err, &server)
	return server
}

// Code returns the SQLSTATE of err, or nothing if the server did not raise it.
func Code(err error) string {
	if server := serverError(err); server != nil {
		return server.Code
	}
	return ""
}

// OverflowedIndex returns the name of the index for which a value was too large, or nothing.
func OverflowedIndex(err error) string {
	if Classify(err) != RowTooLarge {
		return ""
	}
	return serverError(err).ConstraintName
}

// NullColumn returns the name of the NOT NULL column that was given no value, or nothing.
func NullColumn(err error) string {
	if Code(err) != sqlstate.NotNullViolation {
		return ""
	}
	return serverError(err).ColumnName
}

// Subject is what the server's refusal of a row is about. Any part but the table may be empty.
type Subject struct {
	Table              Name
	Column, Constraint string
	// Domain is quoted, and is set if the constraint is a domain's.
	Domain string
}

// SubjectOf returns what a refusal of a row of a table is about. That may be another table, such as a child or a partition.
func SubjectOf(err error, written Name) Subject {
	server := serverError(err)
	if server == nil {
		return Subject{Table: written}
	}
	s := Subject{Table: written, Column: server.ColumnName, Constraint: server.ConstraintName}
	if server.TableName != "" {
		s.Table = Name{Schema: server.SchemaName, Name: server.TableName}
	}
	if server.DataTypeName != "" {
		s.Domain = Name{Schema: server.SchemaName, Name: server.DataTypeName}.String()
	}
	return s
}

type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// lost marks a driver error that is no answer from the server, and so leaves the outcome open.
func lost(err error) error {
	if err == nil || serverError(err) != nil || errors.Is(err, fault.ErrPanic) {
		return err
	}
	return fault.Transient(lostError{fmt.Errorf("the connection to the target failed: %w", err)})
}

var refusals = map[string]string{
	sqlstate.StringTooLong:           "a value is too long for its column",
	sqlstate.NumberOutOfRange:        "a number is out of its column's range",
	sqlstate.UntranslatableCharacter: "the encoding of the target database lacks a character (replicate into a database in UTF8)",
	sqlstate.NotNullViolation:        "NULL in a NOT NULL column",
	sqlstate.ForeignKeyViolation:     "a foreign key is violated",
	sqlstate.UniqueViolation:         "a unique value is taken",
	sqlstate.CheckViolation:          "a check constraint is violated",
	sqlstate.RaiseException:          "a trigger raised an error",
}

// refusingType finds a type's name in the server's words, before the value that may follow.
var refusingType = regexp.MustCompile(`^(?:value too long|invalid input (?:syntax|value)) for (?:type|enum) ([\w. ()]+)(?::|$)`)

type redacted struct {
	error
	text string
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.error }

// advised is an error to which Explain has added its advice already.
type advised struct{ error }

func (e advised) Unwrap() error { return e.error }

// Explain readies an error for the user. It marks what may pass as transient,
// and replaces the server's words where they could quote a row's values.
func Explain(err error) error {
	server := serverError(err)
	if server == nil {
		return err
	}
	kind := Classify(err)
	if reason := safeReason(server, kind); reason != "" {
		err = redacted{err, strings.ReplaceAll(err.Error(), server.Error(), reason+" (SQLSTATE "+server.Code+")")}
	}
	switch {
	case kind.IsTransient():
		return fault.Transient(ExplainReadOnly(err))
	case errors.As(err, new(advised)):
		return err
	case poolerFix(err) != "":
		return advised{fmt.Errorf("%w; %s", err, poolerFix(err))}
	case server.Code == sqlstate.InsufficientPrivilege:
		return advised{fmt.Errorf("%w; grant this to the user in the target URL, "+
			"who needs CREATE on the database and to own the tables", err)}
	case kind == Other && RaisedByFunction(err):
		return advised{fmt.Errorf("%w; %s, and start again", err, FunctionFix)}
	}
	return err
}

// ExplainReadOnly adds the fix to the refusal of a write by a read-only server, and returns any other error as it is.
func ExplainReadOnly(err error) error {
	if Code(err) != sqlstate.ReadOnlyTransaction || RaisedByFunction(err) || errors.As(err, new(advised)) {
		return err
	}
	return advised{fmt.Errorf("%w; the target is read-only: name the primary in the target URL, promote this standby, "+
		"or turn default_transaction_read_only off", err)}
}

// FunctionFix is the advice for an error that a function raised.
const FunctionFix = "correct the function, which the target's log names, or disable the trigger that calls it"

// RaisedByFunction reports whether one of the user's functions raised err, and so chose its code and words.
func RaisedByFunction(err error) bool {
	server := serverError(err)
	return server != nil && server.Routine == "exec_stmt_raise" && !strings.Contains(server.Where, "inline_code_block")
}

// CockroachDB prints the keys of rows in conflicts and in trouble with ranges. An internal error may quote anything.
var (
	storageKey = regexp.MustCompile(`/(?:Table|Tenant)/`)
	quotation  = regexp.MustCompile(`/(?:Table|Tenant)/|["'‹]`)
)

// beforeValues returns the server's words up to where they could quote a row, or nothing if they quote none.
func beforeValues(server *pgconn.PgError) string {
	pattern := storageKey
	if server.Code == sqlstate.InternalError || server.Code == sqlstate.Uncategorized {
		pattern = quotation
	}
	at := pattern.FindStringIndex(server.Message)
	if at == nil {
		return ""
	}
	return server.Message[:at[0]] + "..."
}

// ExplainConnect marks the transient answer of a server or a pooler that does not admit us yet, which is waited out whatever its code.
func ExplainConnect(err error) error {
	if serverError(err) == nil {
		return err
	}
	return fault.Busy(err)
}

// safeReason returns words for an error whose own could quote a row, and otherwise nothing.
func safeReason(server *pgconn.PgError, kind Kind) string {
	if kind != RowRefused {
		if RaisedByFunction(server) {
			return "a function in the target raised an error, whose text is in the server's log"
		}
		return beforeValues(server)
	}
	reason, known := refusals[server.Code]
	if !known {
		reason = "a value does not suit its column"
	}
	if found := refusingType.FindStringSubmatch(server.Message); found != nil {
		reason += " of type " + found[1]
	}
	if server.ColumnName != "" {
		reason += fmt.Sprintf(", column %q", server.ColumnName)
	}
	if server.ConstraintName != "" {
		reason += fmt.Sprintf(", constraint %q", server.ConstraintName)
	}
	return reason
}
