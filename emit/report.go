package emit

import (
	"context"

	"github.com/replicant-cdc/replicant/emit/internal/kafka"
)

// SaveReport replaces the text that `replicant status` reads. Like Report it needs
// no Open, and may run beside the sink's other methods.
func (l *Lines) SaveReport(_ context.Context, report string) error { return l.dir.SaveReport(report) }

// Report returns what was last given to SaveReport, or "".
func (l *Lines) Report(context.Context) (string, error) { return l.dir.Report() }

// SaveReport replaces the text that `replicant status` reads. Like Report it needs
// no Open, and may run beside the sink's other methods.
func (k *Kafka) SaveReport(ctx context.Context, report string) error {
	if session := k.session.Load(); session != nil {
		return session.SaveReport(ctx, report)
	}
	return kafka.SaveReport(ctx, k.config, report)
}

// Report returns what was last given to SaveReport, or "".
func (k *Kafka) Report(ctx context.Context) (string, error) { return kafka.Report(ctx, k.config) }
