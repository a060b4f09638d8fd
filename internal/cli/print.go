package cli

import (
	"context"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
)

// table says how a list is shown to people.
type table[T any] struct {
	header []string
	row    func(T) []string
}

func (t table[T]) print(w io.Writer, asJSON bool, list iter.Seq2[T, error]) error {
	return common.Table[T]{Header: t.header, Row: t.row}.Print(w, asJSON, list)
}

func (t table[T]) printAll(w io.Writer, asJSON bool, items []T) error {
	return common.Table[T]{Header: t.header, Row: t.row}.PrintAll(w, asJSON, items)
}

// listCommand is an ls that has no filters.
func listCommand[T any](a *app, summary string, t table[T], list func(*client.Client, context.Context) iter.Seq2[T, error]) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "ls [flags]",
		Aliases: []string{"list"},
		Short:   summary,
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return t.print(a.stdout, asJSON, list(c, ctx))
		}),
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

type field struct{ name, value string }

// fields is one record as it is shown to people: a line for each field that has a value.
type fields []field

func (fs fields) String() string {
	var text strings.Builder
	for _, f := range fs {
		text.WriteString(common.Field(f.name, f.value))
	}
	return text.String()
}

func elapsed(ms int64) string { return (time.Duration(ms) * time.Millisecond).String() }

// shellQuote makes one word of a shell's command line.
func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
