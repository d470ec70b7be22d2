/* Fields as VTK's ImageData. Their values follow the XML as raw bytes, in the order of a .npy file,
 * so all ranks fill the one file as they would that. */
#include "vtk.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { AXES = 3, ALIGNMENT = 64 };

static const char ending[] = "\n  </AppendedData>\n</VTKFile>\n";

static void print_extent(FILE *xml, const ferry_shape *shape) {
  for (int a = 0; a < AXES; a++)
    fprintf(xml, "%s0 %" PRId64, a ? " " : "",
            a < shape->axes ? shape->size[shape->axes - 1 - a] - 1 : 0);
}

/* ParaView takes TimeValue as the time of a numbered file. */
static void print_step(FILE *xml, ferry_stamp when) {
  static const char array[] =
      "      <DataArray type=\"%s\" Name=\"%s\" NumberOfTuples=\"1\" format=\"ascii\">";
  fputs("    <FieldData>\n", xml);
  fprintf(xml, array, "Int64", "step");
  fprintf(xml, "%" PRId64 "</DataArray>\n", when.step);
  fprintf(xml, array, "Float64", "TimeValue");
  ferry_xml_print_reals(xml, &(double){when.has_time ? when.time : (double)when.step}, 1);
  fputs("</DataArray>\n    </FieldData>\n", xml);
}

/* Each field's values follow their length. */
static int64_t field_bytes(const ferry_array_file *file) {
  return (int64_t)sizeof file->data_bytes + file->data_bytes;
}

void ferry_array_next_field(ferry_array_file *file) {
  file->layout.data_offset += field_bytes(file);
}

static void print_header(FILE *xml, const ferry_array_file *file) {
  fprintf(xml,
          "<VTKFile type=\"ImageData\" version=\"1.0\" byte_order=\"%sEndian\" "
          "header_type=\"UInt64\">\n  <ImageData WholeExtent=\"",
          __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "Little" : "Big");
  print_extent(xml, &file->layout.shape);
  fputs("\" Origin=\"", xml);
  ferry_xml_print_reals(xml, file->labels.origin, AXES);
  fputs("\" Spacing=\"", xml);
  ferry_xml_print_reals(xml, file->labels.spacing, AXES);
  fputs("\">\n", xml);
  if (file->labels.when.has_step)
    print_step(xml, file->labels.when);
  fputs("    <Piece Extent=\"", xml);
  print_extent(xml, &file->layout.shape);
  fputs("\">\n      <PointData Scalars=\"", xml);
  ferry_xml_print(xml, file->labels.name);
  fputs("\">\n", xml);
  for (int k = 0; k <= file->labels.more_count; k++) {
    fprintf(xml, "        <DataArray type=\"Float%d\" Name=\"", 8 * file->layout.element.size);
    ferry_xml_print(xml, k ? file->labels.more_names[k - 1] : file->labels.name);
    fprintf(xml, "\" format=\"appended\" offset=\"%" PRId64 "\"/>\n", k * field_bytes(file));
  }
  fputs("      </PointData>\n    </Piece>\n  </ImageData>\n"
        "  <AppendedData encoding=\"raw\">\n",
        xml);
  while ((ftell(xml) + 1 + (long)sizeof file->data_bytes) % ALIGNMENT)
    fputc(' ', xml);
  fputc('_', xml);
}

/* For free(); NULL without memory. */
static char *format_header(const ferry_array_file *file, size_t *bytes) {
  char *header = NULL;
  FILE *xml = open_memstream(&header, bytes);
  if (xml) {
    print_header(xml, file);
    fclose(xml);
  }
  return header;
}

static bool check_image(const ferry_array_file *file, ferry_error *error) {
  const ferry_format *format = ferry_format_to_replace(file->path);
  const ferry_shape *shape = &file->layout.shape;
  for (int axis = 0; axis < shape->axes; axis++)
    if (shape->size[axis] > INT_MAX)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "cannot write %s: VTK takes %d points along an axis, and the grid has the "
                        "shape %s. Name a .npy or .nc file.",
                        file->path, INT_MAX, ferry_describe_shape(shape).text);
  for (int a = 0; file->labels.like && a < AXES; a++)
    if (file->labels.like->along[a].is_uneven)
      return ferry_fail(
          error, FERRY_BAD_INPUT,
          "cannot write %s: a VTK image has even spacings, but the grid is stretched along %c. "
          "Name a .nc file, which ParaView opens too.",
          file->path, "xyz"[a]);
  return format->is_replaceable || format->is_vtk ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot write %s: it is %s, which a VTK file would replace. Name another file, "
                    "or remove this one.",
                    file->path, format->name);
}

bool ferry_vtk_start_draft(ferry_array_file *file, ferry_error *error) {
  if (!check_image(file, error))
    return false;
  size_t bytes = 0;
  char *header = format_header(file, &bytes);
  if (!header)
    return ferry_write_failed(file->path, error);
  file->layout.data_offset = (int64_t)(bytes + sizeof file->data_bytes);
  int64_t end = (int64_t)bytes + (1 + file->labels.more_count) * field_bytes(file);
  int64_t last = sizeof ending - 1;
  int draft = file->descriptor = ferry_draft_create(&file->draft, file->path, end + last, error);
  bool written = draft >= 0 && ferry_write_at(draft, header, (int64_t)bytes, 0) &&
                 ferry_write_at(draft, ending, last, end);
  for (int64_t at = (int64_t)bytes; written && at < end; at += field_bytes(file))
    written = ferry_write_at(draft, &file->data_bytes, sizeof file->data_bytes, at);
  if (!written)
    ferry_write_failed(file->path, error);
  free(header);
  return !error->status;
}
