import { collect, type Schemas } from "@sandlot/sdk"
import { Hammer, Layers, Star, Trash2, Upload } from "lucide-preact"
import { ofType, sandlot, useQuery } from "~/data"
import { capitalise, formatBytes, formatNumber } from "~/lib/format"
import { Badge, Button, MenuItem, Notice, Select } from "~/ui"
import { actionsColumn, confirmRemoval, List, openForm, Options, Text, timeColumn, useMembers, valueOf, View } from "../parts"
import { openBuild, openLoad, openPull } from "./add"

type Image = Schemas["Image"]

const mayBeDefault = (image: Image) => !image.owner && image.source !== "template"

export function Images() {
  const { memberName } = useMembers()
  const { api } = sandlot()
  const query = useQuery(["images", "all"], ({ signal }) => collect(api.list("listImages", { query: { all: true, limit: 1000 }, signal })), {
    on: ofType("sandbox.created", "sandbox.running", "sandbox.deleted"), // their counts, and what a start pulls
  })
  const chosen = useQuery(["images", "default"], ({ signal }) => api.call("getDefaultImage", { signal })).data?.image
  const isDefault = (image: Image) => !image.owner && image.name === chosen
  const ownerOf = ({ owner }: Image) => (owner ? memberName(owner) : "Workspace")
  const changeDefault = (initial?: string) => chooseDefault(query.data ?? [], initial)
  return (
    <View
      title="Images"
      description="The root file systems that sandboxes start from. Those that you add are the whole workspace's."
      add={{ label: "Pull image", open: openPull }}
      actions={<><Button icon={Upload} onClick={openLoad}>Load</Button><Button icon={Hammer} onClick={openBuild}>Build</Button></>}
    >
      {chosen !== undefined && (
        <Notice action={<Button small onClick={() => changeDefault(chosen)}>Change default</Button>}>Sandboxes that name no image get <code>{chosen || "host"}</code>.</Notice>
      )}
      <List<Image>
        label="Images"
        query={query}
        rowKey={({ id }) => id}
        searched={(image) => [image.name, image.digest, image.source, ownerOf(image)]}
        empty={{ icon: Layers, title: "No images yet", text: "Pull any OCI image, such as python:3.13. Until then, sandboxes use the server's default." }}
        columns={[
          {
            header: "Name", as: "title", width: "minmax(0, 3fr)", sortBy: ({ name }) => name,
            cell: (image) => (
              <>
                <span class="row"><Text text={image.name} />{isDefault(image) && <Badge tone="info">Default</Badge>}</span>
                <span class="subline truncate mono" title={image.digest}>{image.digest.slice(0, 19)}</span>
              </>
            ),
          },
          { header: "Source", as: "status", width: "96px", sortBy: ({ source }) => source, cell: ({ source }) => <Badge>{capitalise(source)}</Badge> },
          { header: "Owner", sortBy: ownerOf, cell: (image) => <Text text={ownerOf(image)} /> },
          { header: "Size", width: "96px", sortBy: (image) => image.size_bytes, cell: (image) => formatBytes(image.size_bytes) },
          { header: "Sandboxes", width: "96px", sortBy: (image) => image.sandboxes, cell: (image) => formatNumber(image.sandboxes) },
          timeColumn("Added", (image) => image.created_at),
          actionsColumn(({ name }) => name, (image) => (
            <>
              {mayBeDefault(image) && !isDefault(image) && <MenuItem icon={Star} onSelect={() => changeDefault(image.name)}>Make default</MenuItem>}
              <MenuItem icon={Trash2} danger onSelect={() => remove(image)}>Remove</MenuItem>
            </>
          )),
        ]}
      />
    </View>
  )
}

function chooseDefault(images: Image[], initial?: string) {
  const names = images.filter(mayBeDefault).map(({ name }): [string, string] => [name, name])
  openForm({
    title: "The default image", description: "Sandboxes that exist stay on the image that they were made from.", submit: "Save", changes: ["images"],
    async run(form) {
      await sandlot().api.call("setDefaultImage", { body: { image: valueOf(form, "image") } })
      return "Changed the default image."
    },
  }, <Select name="image" label="Image" autofocus><Options of={[["", "The server's default"], ["host", "host: the machine's own programs, with the native driver"], ...names]} initial={initial} /></Select>)
}

function remove({ id, name, source }: Image) {
  confirmRemoval({
    verb: "Remove", name, changes: ["images"],
    kept: ["Layers that other images or checkpoints need", source === "pulled" && "The registry's copy, which can be pulled again"],
    lost: ["Its name, and its other layers"],
    run: () => sandlot().api.call("removeImage", { path: { id } }),
  })
}
