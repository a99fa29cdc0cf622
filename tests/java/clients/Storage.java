package clients;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.iceberg.IcebergBuild;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.SupportsBulkOperations;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/** Uses a table's files, in whatever release of Iceberg is on the class path. */
public final class Storage {
    private static final TableIdentifier NAME = TableIdentifier.of("db", "a b+c");

    private Storage() {}

    private static void write(Table table, String name) throws IOException {
        try (OutputStream file = table.io().newOutputFile(table.location() + name).create()) {
            file.write(name.getBytes(StandardCharsets.UTF_8));
        }
    }

    /** Reads the catalog's settings from standard input. Prints the release, and the file kept. */
    public static void main(String[] arguments) throws IOException {
        Properties given = new Properties();
        Map<String, String> settings = new HashMap<>();

        given.load(System.in);
        given.stringPropertyNames().forEach(key -> settings.put(key, given.getProperty(key)));
        try (RESTCatalog catalog = new RESTCatalog()) {
            catalog.initialize("bergd", settings);
            Schema schema = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));
            Transaction creation = catalog.newCreateTableTransaction(NAME, schema);

            write(creation.table(), "/kept");
            creation.commitTransaction();
            Table table = catalog.loadTable(NAME);

            write(table, "/gone");
            ((SupportsBulkOperations) table.io()).deleteFiles(List.of(table.location() + "/gone"));
            try (InputStream file =
                         table.io().newInputFile(table.location() + "/kept").newStream()) {
                System.out.println(IcebergBuild.version() + " "
                                   + new String(file.readAllBytes(), StandardCharsets.UTF_8));
            }
        }
    }
}
