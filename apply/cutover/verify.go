package cutover

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/replicant-cdc/replicant/apply/verify"
)

// compare verifies the stream's tables, and describes those that are not equal.
func (o Options) compare(ctx context.Context) (differences string, err error) {
	options := verify.DefaultOptions()
	options.Source.URL, options.Source.Copy.Where = o.Source, o.CopyWhere
	options.To, options.Target, options.Wait = o.To, o.Target, o.Wait
	options.MaxListed, options.Logger, options.OnProgress = 5, o.Target.Logger, o.OnVerify
	differing, err := differingTables(ctx, options)
	switch {
	case ctx.Err() != nil:
		return "", errors.New("interrupted while the rows were compared")
	case err != nil:
		return "", fmt.Errorf("compare the rows, which --no-verify leaves out: %w", err)
	}
	return (&verify.Report{Tables: differing}).Details(), nil
}

// differingTables compares tables, and returns those that are not equal.
func differingTables(ctx context.Context, options verify.Options) (_ []verify.TableReport, err error) {
	// A folder of its own leaves alone the progress that an unfinished verify has saved.
	options.State, err = os.MkdirTemp("", "replicant-cutover-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(options.State)
	report, err := verify.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(report.Tables, func(t verify.TableReport) bool { return t.Result == verify.Equal }), nil
}
