// Package finding builds the findings of `replicant check`, for all that can be checked.
package finding

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// Fail returns a failure that is logged at the start.
func Fail(check, fix, message string, args ...any) events.Finding {
	return events.Finding{Severity: events.Failure, Check: check, Message: fmt.Sprintf(message, args...), Fix: fix, RunOn: serverFor(check, fix)}
}

// Warn returns a warning that is logged at the start.
func Warn(check, fix, message string, args ...any) events.Finding {
	return events.Finding{Severity: events.Warning, Check: check, Message: fmt.Sprintf(message, args...), Fix: fix, RunOn: serverFor(check, fix)}
}

// advice finds where one of our errors turns from the cause to what to do.
var advice = regexp.MustCompile(`[:;] (run: |(add|check|correct|create|give|grant|leave|lower|name|point|remove|restore|set|upgrade|use|write) )`)

// Of returns the failure for an error that the stream would meet too.
func Of(check string, err error) events.Finding {
	f := Fail(check, fixFor(check, err), "%v", err).With(events.StopsStream)
	if at := advice.FindStringIndex(f.Message); at != nil {
		f.Message, f.Fix = f.Message[:at[0]], f.Message[at[0]+len(": "):]
	}
	if statement, is := strings.CutPrefix(f.Fix, "run: "); is && !strings.Contains(statement, "\n") {
		f.Fix = statement + ";"
	}
	f.RunOn = serverFor(check, f.Fix)
	if fault.IsTransient(err) {
		f.AtStart = events.QuietAtStart
	}
	return f
}

// fixFor advises on an error by its cause, for those that bring no advice of their own.
func fixFor(check string, err error) string {
	if file, is := errors.AsType[*fs.PathError](err); is {
		if errors.Is(file, fs.ErrPermission) {
			return "give this user access to " + file.Path
		}
		return "correct the path, or put the file at " + file.Path
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return "name the authority that signed the server's certificate as the CA, and use a host name that the certificate has"
	}
	if name, is := errors.AsType[*net.DNSError](err); is {
		return fmt.Sprintf("correct the host name %q, or this machine's DNS", name.Name)
	}
	if _, is := errors.AsType[*net.OpError](err); is || errors.Is(err, context.DeadlineExceeded) {
		return "check the host and port, that the server is running, and that no firewall is in the way"
	}
	switch transient := fault.IsTransient(err); {
	case transient && check == "sink.registry":
		return "check registry.url, and that the registry is running"
	case transient:
		return "check again, since this may pass"
	default:
		return "remove this cause, and check again"
	}
}
