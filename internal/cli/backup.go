package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/internal/backup"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/platform"
	"github.com/sandlot/sandlot/internal/server"
)

func (a *app) backupCommand() *cobra.Command {
	return common.Parent(&cobra.Command{Use: "backup", Short: "Back up or restore the whole installation"},
		a.backupCreateCommand(), a.backupVerifyCommand(), a.backupRestoreCommand())
}

// withStores adapts a job on the data folder and its stores to cobra, and gives it the flags that name those.
func (a *app) withStores(cmd *cobra.Command, job func(*cobra.Command, server.Options, []string) error) *cobra.Command {
	var flags serverFlags
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.database, "database", "", "a postgres:// `URL` (default SQLite in the data folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.remote() {
			return errors.New("this works on a data folder, not on the server at SANDLOT_URL; run it on the server's machine, with --data")
		}
		settings, err := a.settings(flags)
		if err != nil {
			return err
		}
		settings.Log.Level = "warn"
		return job(cmd, server.Options{Config: settings, Log: newLogger(a.stderr, settings.Log)}, args)
	}
	return cmd
}

func (a *app) backupCreateCommand() *cobra.Command {
	var what server.BackupOptions
	cmd := a.withStores(&cobra.Command{
		Use:   "create [flags] FILE|-",
		Short: "Write the installation to a new file, while its server runs",
		Long: `Write the records, logs, artifacts, mirrors, images, checkpoints and volumes to a new file.
It isn't encrypted, and holds the key for secrets unless secrets.key_file is set.`,
		Args: common.Arguments(1, 1),
	}, func(cmd *cobra.Command, o server.Options, args []string) (err error) {
		var report backup.Report
		write := func(w io.Writer) (err error) {
			report, err = server.Backup(cmd.Context(), o, what, w)
			return err
		}
		switch file := args[0]; {
		case file != "-":
			err = saveNew(file, write)
		case isTerminal(a.stdout.File):
			err = errors.New("a backup is no use on a terminal; redirect it, or name a file")
		default:
			err = write(a.stdout)
		}
		if err != nil {
			return err
		}
		return describeBackup(a.stderr, "Wrote", report)
	})
	cmd.Flags().BoolVar(&what.NoVolumes, "no-volumes", false, "leave out the volumes of sandboxes and shared folders")
	cmd.Flags().BoolVar(&what.NoKey, "no-key", false, "leave out the key for secrets, which a restore will then ask for")
	return cmd
}

// saveNew makes a file that only its owner may read, whole and synced or not at all. It overwrites none.
func saveNew(path string, fill func(io.Writer) error) error {
	vacant := func() error {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and a backup overwrites nothing; name a new file", path)
		}
		return nil
	}
	if err := vacant(); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".sandlot-*")
	if err != nil {
		return fmt.Errorf("%s can't be made: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(fill(draft), draft.Sync(), draft.Close(), vacant()); err != nil {
		return err
	}
	return cmp.Or(os.Rename(draft.Name(), path), platform.SyncFolder(filepath.Dir(path)))
}

func (a *app) backupVerifyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify [flags] FILE|-",
		Short: "Check every byte of a backup, and say what it holds",
		Args:  common.Arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			report, err := a.readBackup(args[0], backup.Verify)
			if err != nil {
				return err
			}
			if !asJSON {
				return describeBackup(a.stdout, "Checked", report)
			}
			return cmp.Or(common.PrintResult(a.stdout, true, report, ""), incomplete(report))
		},
	}
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func (a *app) backupRestoreCommand() *cobra.Command {
	var newKey bool
	cmd := a.withStores(&cobra.Command{
		Use:   "restore [flags] FILE|-",
		Short: "Make a new installation of a backup",
		Long: `Restore a backup into the data folder, database and blob store that the settings name.
They must be unused, and needn't be of the kinds that the backup was taken from.`,
		Example: "  sandlot backup restore --data /var/lib/sandlot monday.tar.zst",
		Args:    common.Arguments(1, 1),
	}, func(cmd *cobra.Command, o server.Options, args []string) error {
		report, err := a.readBackup(args[0], func(in io.Reader) (backup.Report, error) { return server.Restore(cmd.Context(), o, in, newKey) })
		if err != nil {
			return err
		}
		return describeBackup(a.stdout, "Restored", report)
	})
	cmd.Flags().BoolVar(&newKey, "new-key", false, "go on without the backup's key for secrets, and lose all that it sealed")
	return cmd
}

func (a *app) readBackup(path string, read func(io.Reader) (backup.Report, error)) (report backup.Report, err error) {
	in := a.stdin
	if path != "-" {
		if in, err = os.Open(path); err != nil {
			return report, err
		}
		defer in.Close()
	}
	return read(in)
}

func describeBackup(w io.Writer, verb string, r backup.Report) error {
	volumes, key := "no volumes", "without"
	if r.HasVolumes {
		volumes = fmt.Sprint("volumes ", r.Volumes)
	}
	if r.HasKey {
		key = "with"
	}
	_, err := fmt.Fprintf(w, "%s the backup of %s, %s the key for secrets: records %d, blobs %d, layers %d, checkpoints %d, %s.\n",
		verb, r.TakenAt.Local().Format(time.DateTime), key, r.Records, r.Blobs, r.Layers, r.Checkpoints, volumes)
	return cmp.Or(err, incomplete(r))
}

func incomplete(r backup.Report) error {
	if len(r.Missing) == 0 {
		return nil
	}
	return fmt.Errorf("the backup can be restored, but lacks these:\n  %s", strings.Join(r.Missing, "\n  "))
}
