package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/settings"
)

const (
	labelWidth  = 12
	shownCopies = 10
	// A running stream asks about the source's log three times in this period.
	sourceLogIsOld = 15 * time.Second
)

// Text renders the report for a terminal.
func (r *Report) Text() string {
	var out strings.Builder
	line := func(label, text string) {
		if text != "" {
			text = strings.ReplaceAll(printable(text), "\n", "\n"+strings.Repeat(" ", labelWidth))
			fmt.Fprintf(&out, "%-*s%s\n", labelWidth, label, text)
		}
	}
	line("name", r.Name)
	line("phase", strings.TrimSuffix(string(r.Phase)+": "+r.Detail, ": "))
	if r.UndoUnfinished {
		line("undo", "not finished, so the target may differ from MySQL\nunless it is still running, run again: replicant cutover --undo")
	}
	line("keys aside", asideText(r.KeysAside,
		"the stream restores these foreign keys once all copies have ended, their rows have parents, and no other stream writes their tables"))
	line("disabled", asideText(r.TriggersDisabled, "replicant cutover enables these triggers"))
	if r.Phase == New {
		return out.String()
	}
	if p := r.Process; p != nil {
		line("process", fmt.Sprintf("%d on %s, version %s, started %s", p.PID, p.Host, cmp.Or(p.Version, "unknown"), p.Started.Format(time.RFC3339)))
	}
	if p := r.Position; p != nil && p.Server != "" {
		if p.File != "" {
			line("position", fmt.Sprintf("%s:%d", p.File, p.Offset))
		}
		line("gtid set", p.Transactions)
		if r.Phase == Retired {
			return out.String()
		}
		line("lag", r.lagText())
		line("binlog", r.sourceLogText())
	} else if r.LagSeconds != nil {
		line("lag", r.lagText())
	}
	if r.Phase != Stopped {
		rows := human.Count(int64(r.RowsPerSecond + .5))
		line("rates", fmt.Sprintf("%s rows/s, %s/s, %.1f commits/s", rows, settings.Size(r.BytesPerSecond), r.CommitsPerSecond))
		line("bottleneck", string(r.Bottleneck))
	}
	line("this run", r.Totals.text())
	line("copy", r.copyText())
	line("asked for", r.askedText())
	line("given up", r.givenUpText())
	if r.Totals.DeadLetters > 0 {
		line("set aside", fmt.Sprintf("%s dead letters; see: replicant dead-letters list", human.Count(r.Totals.DeadLetters)))
	}
	line("remembered", RememberedText(r.Remembered))
	line("partitions", pinnedText(r.PinnedTopics))
	if r.Retrying != nil {
		line("retrying", r.Retrying.text(r.Time))
	}
	if e := r.LastError; e != nil {
		line("last error", fmt.Sprintf("%s ago, at %s\n%s", human.Duration(r.Time.Sub(e.Time)), e.Time.Format(time.RFC3339), e.Message))
	} else {
		line("last error", "none")
	}
	return out.String()
}

func asideText(all []events.Aside, outlook string) string {
	const named = 3
	if len(all) == 0 {
		return ""
	}
	var names []string
	for _, a := range all[:min(named, len(all))] {
		names = append(names, a.Name+" of "+a.Table)
	}
	if len(all) > named {
		names = append(names, fmt.Sprintf("and %d more", len(all)-named))
	}
	return strings.Join(names, ", ") + "\n" + outlook
}

func (r *Report) lagText() string {
	var parts []string
	switch {
	case r.LagSeconds == nil:
	case r.Phase.IsWorking() || *r.LagSeconds == 0:
		parts = append(parts, human.Seconds(*r.LagSeconds))
	default:
		parts = append(parts, "up to "+human.Seconds(*r.LagSeconds))
	}
	if r.LagBytes != nil {
		parts = append(parts, settings.Size(*r.LagBytes).String()+" of binlog")
	} else {
		parts = append(parts, "bytes unknown")
	}
	return strings.Join(parts, ", ")
}

func (r *Report) sourceLogText() string {
	b := r.SourceLog
	switch {
	case b == nil:
		return "unknown: give --source to ask the server"
	case b.Error != "":
		return "unknown: " + b.Error
	case b.Purged:
		return `the position is purged: to copy the tables again, run with source.on_purge = "copy"`
	}
	text := "kept until purged by hand, so the position never expires"
	if b.RetentionSeconds != nil {
		text = "kept for " + human.Seconds(*b.RetentionSeconds)
	}
	switch left := b.ExpiresInSeconds; {
	case left != nil && *left > 0:
		text += "; the position expires in " + human.Seconds(*left) + " at the earliest"
	case left != nil:
		text += "; the position may expire at any moment"
	}
	if b.RetainedBytes != nil {
		text += fmt.Sprintf("\n%s lie before the position, from %s on", settings.Size(*b.RetainedBytes), b.Oldest)
	}
	if age := r.Time.Sub(b.Checked); age > sourceLogIsOld {
		text += fmt.Sprintf("\nas of %s ago: give --source to ask the server now", human.Duration(age))
	}
	return text
}

func (t Totals) text() string {
	text := fmt.Sprintf("%s rows copied, %s inserted, %s updated, %s deleted",
		human.Count(t.Copied), human.Count(t.Inserted), human.Count(t.Updated), human.Count(t.Deleted))
	if t.Conversions > 0 {
		text += fmt.Sprintf(", %s values converted", human.Count(int64(t.Conversions)))
	}
	if t.SkippedTruncates > 0 {
		text += fmt.Sprintf(", %s truncates skipped", human.Count(t.SkippedTruncates))
	}
	if t.Retries > 0 {
		text += fmt.Sprintf(", %s retries", human.Count(t.Retries))
	}
	return text
}

func (r *Report) copyText() string {
	if r.Copy.Tables == 0 {
		return ""
	}
	text := fmt.Sprintf("%s of %s tables done", human.Count(int64(r.Copy.TablesDone)), human.Count(int64(r.Copy.Tables)))
	if r.Copy.RowsLeft > 0 && r.CopiedPerSecond > 0 {
		text += fmt.Sprintf("; about %s left", human.Seconds(float64(r.Copy.RowsLeft)/r.CopiedPerSecond))
	}
	for _, t := range r.Tables[:min(len(r.Tables), shownCopies)] {
		switch name := strings.ReplaceAll(t.Database+"."+t.Name, "\n", `\n`); {
		case t.Copy == events.CopyWaiting:
			text += fmt.Sprintf("\n%s: waiting", name)
		case t.Copy == CopyIncomplete:
			text += fmt.Sprintf("\n%s: incomplete, since its reload was cancelled; run: %s", name, t.Fix)
		case t.Copy == CopyReconciling:
			text += fmt.Sprintf("\n%s: read; its rows in the target are being corrected", name)
		case t.Copy == events.CopyRunning && t.CopyEstimate > 0:
			percent := min(99, 100*t.CopyRows/t.CopyEstimate)
			text += fmt.Sprintf("\n%s: %s of about %s rows (%d%%)", name, human.Count(t.CopyRows), human.Count(t.CopyEstimate), percent)
		case t.Copy == events.CopyRunning:
			text += fmt.Sprintf("\n%s: %s rows so far", name, human.Count(t.CopyRows))
		}
	}
	return text
}

// askedText lists the reads that signals and `reload --where` have asked for.
func (r *Report) askedText() string {
	var lines []string
	for _, t := range r.Tables {
		if t.ReadsAsked == 0 || len(lines) == shownCopies {
			continue
		}
		text := fmt.Sprintf("%s: %d read", strings.ReplaceAll(t.Database+"."+t.Name, "\n", `\n`), t.ReadsAsked)
		if t.ReadsAsked > 1 {
			text += "s"
		}
		if t.ReadsPaused {
			text += ", paused until the signal resume-snapshot"
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n")
}

// givenUpText lists the reads that were asked for and could not be carried out.
func (r *Report) givenUpText() string {
	var lines []string
	for _, t := range r.Tables {
		if t.ReadGivenUp != "" && len(lines) < shownCopies {
			lines = append(lines, strings.ReplaceAll(t.Database+"."+t.Name+": "+t.ReadGivenUp, "\n", `\n`))
		}
	}
	return strings.Join(lines, "\n")
}

// printable replaces control characters, so that a name or a server's message cannot send commands to the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func pinnedText(topics []events.PinnedTopic) string {
	const shown = 10
	if len(topics) == 0 {
		return ""
	}
	var text strings.Builder
	for _, t := range topics[:min(len(topics), shown)] {
		fmt.Fprintf(&text, "%s: keys stay on %d of its %d partitions\n", t.Topic, t.Used, t.Partitions)
	}
	if len(topics) > shown {
		fmt.Fprintf(&text, "and %d more topics\n", len(topics)-shown)
	}
	return text.String() + "to use them all, see: replicant topics repartition --help"
}

func (r *Retry) text(now time.Time) string {
	end := "it goes on until the error passes"
	if r.GivesUpInSeconds != nil {
		end = "it gives up in about " + human.Seconds(*r.GivesUpInSeconds)
	}
	since := fmt.Sprintf("since %s (%s)", r.Since.Format(time.RFC3339), human.Duration(now.Sub(r.Since)))
	return fmt.Sprintf("%s\n%s, failed tries: %s; %s", r.Subject, since, human.Count(int64(r.Tries)), end)
}
