package differential;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Map;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.CreateViewRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.view.ViewMetadata;
import org.apache.iceberg.view.ViewMetadataParser;
import org.apache.iceberg.view.ViewOperations;

/**
 * The Java library's REST handlers, answering one request over a catalog that holds one table or
 * view. As in any Java catalog, a commit is written out and read back, and fails if that does.
 */
final class Reference extends InMemoryCatalog {
    private static final ObjectMapper MAPPER =
            new ObjectMapper()
                    .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
                    .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE)
                    .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private static final String NEW_FILE = "new.metadata.json";

    static {
        RESTSerializers.registerAll(MAPPER);
    }

    private Object current;
    private boolean wrote;

    private Reference(String warehouse, MetadataFile base) {
        initialize("reference", Map.of(CatalogProperties.WAREHOUSE_LOCATION, warehouse));
        current = base == null ? null : base.parsed();
    }

    /** `base` is null if the table or view does not exist. */
    static Answer answer(String warehouse, MetadataFile base, Request request) {
        Reference catalog = new Reference(warehouse, base);

        try {
            return Answer.accepted(catalog.handle(request), catalog.wrote);
        } catch (CommitFailedException | AlreadyExistsException e) {
            return Answer.refused(409, e.getMessage());
        } catch (NoSuchTableException e) {
            return Answer.refused(404, e.getMessage());
        } catch (RuntimeException | JsonProcessingException e) {
            return Answer.refused(400, e.toString());
        }
    }

    static UpdateTableRequest parseCommit(Request request) throws JsonProcessingException {
        return MAPPER.treeToValue(request.body(), UpdateTableRequest.class);
    }

    private ObjectNode handle(Request request) throws JsonProcessingException {
        return Json.parse(request.kind() == Kind.TABLE
                                  ? TableMetadataParser.toJson(handleTable(request))
                                  : ViewMetadataParser.toJson(handleView(request)));
    }

    private TableMetadata handleTable(Request request) throws JsonProcessingException {
        Namespace namespace = Namespace.of(Request.NAMESPACE);

        if (request.isCommit())
            return CatalogHandlers
                    .updateTable(this, TableIdentifier.of(namespace, request.name()),
                                 parseCommit(request))
                    .tableMetadata();
        CreateTableRequest create = MAPPER.treeToValue(request.body(), CreateTableRequest.class);

        return (create.stageCreate() ? CatalogHandlers.stageTableCreate(this, namespace, create)
                                     : CatalogHandlers.createTable(this, namespace, create))
                .tableMetadata();
    }

    private ViewMetadata handleView(Request request) throws JsonProcessingException {
        Namespace namespace = Namespace.of(Request.NAMESPACE);

        if (request.isCommit())
            return CatalogHandlers
                    .updateView(this, TableIdentifier.of(namespace, request.name()),
                                parseCommit(request))
                    .metadata();
        CreateViewRequest create = MAPPER.treeToValue(request.body(), CreateViewRequest.class);

        return CatalogHandlers.createView(this, namespace, create).metadata();
    }

    @Override
    public boolean tableExists(TableIdentifier name) {
        return current instanceof TableMetadata;
    }

    @Override
    public boolean viewExists(TableIdentifier name) {
        return current instanceof ViewMetadata;
    }

    @Override
    protected TableOperations newTableOps(TableIdentifier name) {
        return new TableSlot();
    }

    @Override
    protected ViewOperations newViewOps(TableIdentifier name) {
        return new ViewSlot();
    }

    private final class TableSlot implements TableOperations {
        @Override
        public TableMetadata current() {
            return (TableMetadata) current;
        }

        @Override
        public TableMetadata refresh() {
            return current();
        }

        @Override
        public void commit(TableMetadata base, TableMetadata next) {
            TableMetadataParser.Codec.fromName(
                    next.property("write.metadata.compression-codec", "none"));
            current = TableMetadataParser.fromJson(NEW_FILE, TableMetadataParser.toJson(next));
            wrote = true;
        }

        @Override
        public FileIO io() {
            return new InMemoryFileIO();
        }

        @Override
        public String metadataFileLocation(String fileName) {
            throw new AssertionError("The handlers write no manifests");
        }

        @Override
        public LocationProvider locationProvider() {
            throw new AssertionError("The handlers write no data");
        }
    }

    private final class ViewSlot implements ViewOperations {
        @Override
        public ViewMetadata current() {
            return (ViewMetadata) current;
        }

        @Override
        public ViewMetadata refresh() {
            return current();
        }

        @Override
        public void commit(ViewMetadata base, ViewMetadata next) {
            TableMetadataParser.Codec.fromName(
                    next.properties().getOrDefault("write.metadata.compression-codec", "gzip"));
            current = ViewMetadataParser.fromJson(NEW_FILE, ViewMetadataParser.toJson(next));
            wrote = true;
        }
    }
}
