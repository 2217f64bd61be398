<!-- Both replicas of compose.yaml. They share a network, so no port may be the same. -->
<clickhouse>
    <tcp_port replace="replace" from_env="NATIVE_PORT"/>
    <http_port replace="replace" from_env="HTTP_PORT"/>
    <interserver_http_port replace="replace" from_env="INTERSERVER_PORT"/>
    <interserver_http_host>127.0.0.1</interserver_http_host>
    <mysql_port remove="remove"/>
    <postgresql_port remove="remove"/>

    <macros>
        <shard>1</shard>
        <replica from_env="REPLICA"/>
    </macros>
    <zookeeper>
        <node>
            <host>127.0.0.1</host>
            <port>9181</port>
        </node>
    </zookeeper>
    <distributed_ddl>
        <path>/clickhouse/task_queue/ddl</path>
    </distributed_ddl>
    <remote_servers replace="replace">
        <replicas>
            <shard>
                <internal_replication>true</internal_replication>
                <replica>
                    <host>127.0.0.1</host>
                    <port>19001</port>
                </replica>
                <replica>
                    <host>127.0.0.1</host>
                    <port>19002</port>
                </replica>
            </shard>
        </replicas>
    </remote_servers>
</clickhouse>
