package registry

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// maxReasonLength cuts a reason before the whole earlier schema, which Confluent's server appends.
const maxReasonLength = 1500

// requestError is a request that failed. It is also a fault.Transient if a later one may succeed.
type requestError struct {
	// status and code are the reply's, or zero if there was none.
	status, code int
	text         string
}

func (e *requestError) Error() string { return e.text }

func (e *requestError) Is(target error) bool {
	return target == connect.ErrIncompatible && e.status == http.StatusConflict
}

// hasCode reports whether the registry answered with one of these errors.
func hasCode(err error, known ...*sr.Error) bool {
	e, ok := errors.AsType[*requestError](err)
	for _, k := range known {
		if ok && e.code == k.Code {
			return true
		}
	}
	return false
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && e.status == status
}

// IsUnusable reports whether the registry could not be spoken to at all, whatever the subject.
func IsUnusable(err error) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && (e.status < http.StatusBadRequest || e.status == http.StatusUnauthorized || e.isWrongPath())
}

// isWrongPath reports a "not found" that is about no subject or schema.
func (e *requestError) isWrongPath() bool {
	return e.status == http.StatusNotFound && e.code < sr.ErrSubjectNotFound.Code
}

// explain turns an error of the API into a requestError. doing completes "cannot ...".
func (c *Client) explain(err error, doing string, args ...any) error {
	if err == nil {
		return nil
	}
	e := new(requestError)
	reason, transient := err.Error(), false
	if reply, ok := errors.AsType[*sr.ResponseError](err); ok {
		e.status, e.code = reply.StatusCode, reply.ErrorCode
		reason = fmt.Sprintf("HTTP %d: %s%s", e.status, c.quote(reply.Error()), c.advice(e))
		transient = e.status >= 500 && e.status != http.StatusNotImplemented ||
			e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests
	} else {
		advice := adviceForExchange(err)
		reason, transient = c.quote(reason)+advice, advice == ""
	}
	e.text = fmt.Sprintf("Schema Registry %s: cannot %s: %s", c.address, fmt.Sprintf(doing, args...), reason)
	if transient {
		return fault.Transient(e)
	}
	return e
}

// quote makes the registry's words fit for one line of a log.
func (c *Client) quote(reason string) string {
	reason = strings.Join(strings.FieldsFunc(c.secrets.Replace(reason), isControl), " ")
	return human.Shorten(reason, maxReasonLength)
}

func (c *Client) advice(e *requestError) string {
	switch status := e.status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "; check registry.user and registry.password, or registry.token, and what they may do"
	case status == http.StatusConflict:
		return "; " + c.adviceForIncompatible()
	case status == http.StatusTooManyRequests:
		return "; check the registry's rate limit, which has kept this request waiting for over a minute"
	case status < http.StatusBadRequest:
		return "; redirects are not followed, so set registry.url to the final address"
	case e.isWrongPath():
		return "; check the path in registry.url (Apicurio's is /apis/ccompat/v7)"
	}
	return ""
}

func (c *Client) adviceForIncompatible() string {
	how := `PUT /config/SUBJECT with {"compatibility":"NONE"}`
	if strings.Contains(c.address, "/apis/ccompat/") { // where that request leaves the global rule in force
		how = "give the artifact a COMPATIBILITY rule of NONE, in Apicurio's console or its own API"
	}
	return fmt.Sprintf("lower the subject's compatibility level (%s), if its consumers can read the new schema, and start again", how)
}

// adviceForExchange is empty unless the failure is one that waiting will not cure.
func adviceForExchange(err error) string {
	op, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "; set registry.tls.ca to the authority that signed its certificate, and use a host name that the certificate has"
	case isNetwork && op.Op == "remote error": // a TLS alert
		return "; if it wants a client certificate, set registry.tls.cert and registry.tls.key"
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return "; it does not speak TLS, so use http:// in registry.url"
	case errors.As(err, new(*json.SyntaxError)), errors.As(err, new(*json.UnmarshalTypeError)), errors.As(err, new(*http.MaxBytesError)), errors.Is(err, errNoSchema):
		return "; check that registry.url is a Schema Registry's, with its path"
	}
	return ""
}

var errNoSchema = errors.New("the reply names no schema")
