package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/cli/common"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/image/registry"
)

const hostImage = "host"

func (a *app) imagesCommands() []*cobra.Command {
	return []*cobra.Command{common.Parent(&cobra.Command{Use: "image", Short: "Manage the images that sandboxes start from"},
		a.imagePullCommand(), a.imageLoadCommand(), a.imageBuildCommand(),
		a.imageLsCommand(), a.imageInspectCommand(), a.imageRmCommand(), a.imageDefaultCommand())}
}

func (a *app) imagePullCommand() *cobra.Command {
	var quiet, asJSON bool
	cmd := &cobra.Command{
		Use:     "pull [flags] NAME",
		Short:   "Pull an image from its registry, with the credentials of docker login",
		Example: "  sandlot image pull python:3.13",
		Args:    common.Arguments(1, 1),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			log := a.newImageLog(quiet)
			defer log.close()
			image, err := c.PullImage(ctx, api.PullRequest{Name: args[0], Credentials: log.credentials(ctx, args[0])}, log.show)
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, image, image.Name)
		}),
	}
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

// credentials returns the user's for an image's registry. Most images need none, so a fault in
// them is only a warning.
func (l *imageLog) credentials(ctx context.Context, name string) (found api.RegistryCredentials) {
	ref, err := oci.ParseReference(name)
	if err != nil {
		return found // the server says what is wrong with it
	}
	if found, err = registry.DockerCredentials(ctx, ref.Registry); err != nil {
		l.println("Going on without " + err.Error())
	}
	return found
}

// ensureImage pulls an image that isn't here. A create would too, but without progress or the
// user's credentials.
func (a *app) ensureImage(ctx context.Context, c *client.Client, settings api.SandboxSettings) error {
	name := settings.Image
	if name == "" || name == hostImage || settings.FromCheckpoint != "" {
		return nil
	}
	if _, err := c.Image(ctx, name); api.CodeOf(err) != api.CodeNotFound {
		return nil // any other failure is the create's to report
	}
	log := a.newImageLog(!isTerminal(a.stderr.File))
	defer log.close()
	_, err := c.PullImage(ctx, api.PullRequest{Name: name, IfAbsent: true, Credentials: log.credentials(ctx, name)}, log.show)
	return err
}

// nameFlags adds --tag, as Docker has it, and --name, as other commands have it.
func nameFlags(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().StringVarP(name, "tag", "t", "", usage)
	cmd.Flags().StringVar(name, "name", "", "the same as --tag")
}

func (a *app) imageLsCommand() *cobra.Command {
	var all, quiet, asJSON bool
	cmd := &cobra.Command{
		Use:     "ls [flags]",
		Aliases: []string{"list"},
		Short:   "List the workspace's images, and your own",
		Args:    common.Arguments(0, 0),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			t := table[api.Image]{header: []string{"NAME", "ID", "DIGEST", "SIZE", "SOURCE", "OWNER", "SANDBOXES", "ADDED"}, row: func(i api.Image) []string {
				return []string{i.Name, i.ID, oci.Digest(i.Digest).Short(), byteSize(i.SizeBytes), string(i.Source), i.Owner, strconv.Itoa(i.Sandboxes), common.Ago(i.CreatedAt)}
			}}
			if quiet {
				t = table[api.Image]{row: func(i api.Image) []string { return []string{i.ID} }}
			}
			return t.print(a.stdout, asJSON, c.Images(ctx, all))
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "every member's too; for admins")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "print only ids")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}

func imageNames(ctx context.Context, c *client.Client, _ string) []string {
	return wordsOf(c.Images(ctx, false), func(i api.Image) string { return i.Name })
}

func (a *app) imageInspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "inspect NAME",
		Short:             "Print an image as JSON, with its layers and variables",
		Args:              common.Arguments(1, 1),
		ValidArgsFunction: first(a.completing(imageNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			image, err := c.Image(ctx, args[0])
			if err != nil {
				return err
			}
			return common.PrintJSON(a.stdout, image)
		}),
	}
}

func (a *app) imageRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm NAME...",
		Aliases:           []string{"delete"},
		Short:             "Remove images that no sandbox is made from",
		Args:              common.Arguments(1, common.Unlimited),
		ValidArgsFunction: a.completing(imageNames),
		RunE:              a.onEach((*client.Client).RemoveImage),
	}
}

func (a *app) imageDefaultCommand() *cobra.Command {
	var reset, asJSON bool
	cmd := &cobra.Command{
		Use:               "default [flags] [NAME]",
		Short:             "Show or choose the image of the workspace's sandboxes that name none",
		Args:              common.Arguments(0, 1),
		ValidArgsFunction: first(a.completing(imageNames)),
		RunE: a.withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			var chosen *api.DefaultImage
			switch {
			case reset && len(args) > 0:
				return errors.New("give either a name or --reset")
			case reset || len(args) > 0:
				chosen, err = c.SetDefaultImage(ctx, append(args, "")[0])
			default:
				chosen, err = c.DefaultImage(ctx)
			}
			if err != nil {
				return err
			}
			return common.PrintResult(a.stdout, asJSON, chosen, chosen.Image)
		}),
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "go back to the server's default")
	common.JSONFlag(cmd, &asJSON)
	return cmd
}
