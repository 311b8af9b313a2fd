AWSTemplateFormatVersion: "2010-09-09"
Description: What outlives a gatit cluster - its bucket, MLflow's database, security groups and roles.

Parameters:
  Vpc:
    Type: AWS::EC2::VPC::Id
  PrivateSubnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Two or more, in different zones, with a NAT gateway for installing packages.
  OperatorNetwork:
    Type: String
    Description: The private network that you run `ray up` from, such as your VPN's 10.8.0.0/24.
    AllowedPattern: ^(10\.|172\.(1[6-9]|2\d|3[01])\.|192\.168\.|100\.)[\d.]+/([89]|[12]\d|3[0-2])$

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}

  NodeGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: gatit nodes - SSH from the operators, and anything from each other
      VpcId: {Ref: Vpc}
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: OperatorNetwork}}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: {Ref: NodeGroup}
      IpProtocol: "-1"
      SourceSecurityGroupId: {Ref: NodeGroup}

  DatabaseGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: MLflow database - PostgreSQL from gatit nodes
      VpcId: {Ref: Vpc}
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 5432, ToPort: 5432, SourceSecurityGroupId: {Ref: NodeGroup}}
  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Properties:
      DBSubnetGroupDescription: MLflow database
      SubnetIds: {Ref: PrivateSubnets}
  DatabaseSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: gatit-mlflow-database
      GenerateSecretString:
        SecretStringTemplate: '{"username": "mlflow"}'
        GenerateStringKey: password
        ExcludePunctuation: true
  Database:
    Type: AWS::RDS::DBInstance
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Properties:
      Engine: postgres
      DBName: mlflow
      DBInstanceClass: db.t4g.micro
      AllocatedStorage: "20"
      StorageEncrypted: true
      PubliclyAccessible: false
      BackupRetentionPeriod: 7
      DBSubnetGroupName: {Ref: DatabaseSubnets}
      VPCSecurityGroups: [{Ref: DatabaseGroup}]
      MasterUsername: mlflow
      MasterUserPassword: {"Fn::Sub": "{{resolve:secretsmanager:${DatabaseSecret}:SecretString:password}}"}
  DatabaseAddressInSecret:
    Type: AWS::SecretsManager::SecretTargetAttachment
    Properties:
      SecretId: {Ref: DatabaseSecret}
      TargetId: {Ref: Database}
      TargetType: AWS::RDS::DBInstance

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: storage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:ListBucket
                Resource: {"Fn::Sub": "${Bucket.Arn}"}
              - Effect: Allow
                Action: s3:GetObject
                Resource: {"Fn::Sub": "${Bucket.Arn}/mlflow/*"}
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: {"Fn::Sub": "${Bucket.Arn}/gatit-work/*"}
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: gatit-worker
      Roles: [{Ref: WorkerRole}]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]
      Policies:
        - PolicyName: storage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:ListBucket
                Resource: {"Fn::Sub": "${Bucket.Arn}"}
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: {"Fn::Sub": "${Bucket.Arn}/*"}
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: {Ref: DatabaseSecret}
        - PolicyName: autoscaling
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes, ec2:DescribeImages, ec2:DescribeSubnets,
                         ec2:DescribeSecurityGroups]
                Resource: "*"
              - Effect: Allow
                Action: ec2:RunInstances
                Resource:
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}::image/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:security-group/${NodeGroup}"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:subnet/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:key-pair/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*"}
                  - {"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"}
              - Effect: Allow
                Action: ec2:CreateTags
                Resource: "*"
                Condition: {StringEquals: {"ec2:CreateAction": RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: "*"
                Condition: {StringEquals: {"aws:ResourceTag/ray-cluster-name": gatit}}
              - Effect: Allow
                Action: iam:PassRole
                Resource: {"Fn::GetAtt": [WorkerRole, Arn]}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: gatit-head
      Roles: [{Ref: HeadRole}]

Outputs:
  Bucket:
    Value: {Ref: Bucket}
  SecurityGroup:
    Value: {Ref: NodeGroup}
