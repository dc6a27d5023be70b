package target

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/internal/fault"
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

func hasCode(err error, prefixes ...string) bool {
	code := Code(err)
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(code, p) })
}

// IsConflict reports whether the transaction was rolled back and may succeed if run again.
func IsConflict(err error) bool { return hasCode(err, "40001", "40P01", "OC000", "OC001") }

// IsLimit reports whether a transaction, a row or a value was too large.
func IsLimit(err error) bool { return hasCode(err, "54000", "53200") }

// IsTransactionLimit reports whether it was the transaction, which only the message tells.
func IsTransactionLimit(err error) bool {
	return IsLimit(err) && strings.Contains(serverError(err).Message, "transaction")
}

// OverflowedIndex returns the name of the index for which a value was too large, or nothing.
func OverflowedIndex(err error) string {
	if !IsLimit(err) {
		return ""
	}
	return serverError(err).ConstraintName
}

// IsRefusal reports whether the values written are at fault: a type, a constraint, a trigger or a limit refused them.
func IsRefusal(err error) bool { return hasCode(err, "21", "22", "23", "44", "P0") || IsLimit(err) }

// isPassing reports whether the server's trouble may be over on a new connection.
func isPassing(err error) bool {
	return IsConflict(err) || hasCode(err, "08", "25P03", "25006", "40003", "53", "55P03", "57", "58", "XX000")
}

// lost marks a driver error that is no answer from the server, and so leaves the outcome open.
func lost(err error) error {
	if err == nil || serverError(err) != nil {
		return err
	}
	return fault.Transient(fmt.Errorf("the connection to the target failed: %w", err))
}

var refusals = map[string]string{
	"22001": "a value is too long for its column",
	"22003": "a number is out of its column's range",
	"23502": "NULL in a NOT NULL column",
	"23503": "a foreign key is violated",
	"23505": "a unique value is taken",
	"23514": "a check constraint is violated",
	"P0001": "a trigger raised an error",
}

// refusingType finds a type's name in the server's words, ahead of the value that may follow.
var refusingType = regexp.MustCompile(`^(?:value too long|invalid input (?:syntax|value)) for (?:type|enum) ([\w. ()]+)(?::|$)`)

type redacted struct {
	error
	text string
}

func (e redacted) Error() string { return e.text }
func (e redacted) Unwrap() error { return e.error }

// Explain readies an error for the user. It marks what may pass as transient,
// and replaces the server's words where they could quote a row's values.
func Explain(err error) error {
	server := serverError(err)
	switch {
	case server == nil:
		return err
	case isPassing(err):
		return fault.Transient(err)
	case server.Code == "42501":
		return fmt.Errorf("%w; grant this to the user in the target URL, who needs CREATE on the database and to own the tables", err)
	case !IsRefusal(err) || IsLimit(err):
		return err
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
	return redacted{err, strings.ReplaceAll(err.Error(), server.Error(), reason+" (SQLSTATE "+server.Code+")")}
}
